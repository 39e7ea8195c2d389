#include <fmt/format.h>

#include "app/manual/command_spec.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

std::string roff(const std::string& text) {
    const std::string escaped = replace_all(replace_all(text, "\\", "\\e"), "-", "\\-");
    const std::string plain = replace_all(replace_all(escaped, "'", "\\(aq"), "`", "\\(ga");
    return replace_all(plain.starts_with('.') ? "\\&" + plain : plain, "\n", " ");
}

std::string as_sentence(const std::string& text) {
    return roff(text) + (text.ends_with('.') ? "\n" : ".\n");
}

std::string value_word(const FlagSpec& flag) {
    return "\\fI" + roff(flag.choices.empty() ? flag.value : join(flag.choices, "|")) + "\\fR";
}

std::string usage_line(const std::string& invocation, const CommandSpec& command) {
    std::string line = "\\fB" + roff(invocation) + "\\fR [\\fIOPTIONS\\fR]";
    for (const FlagSpec& flag : command.flags) {
        if (!flag.positional.empty()) {
            const std::string word = "\\fI" + roff(flag.positional) + "\\fR" + (flag.repeats ? "..." : "");
            line += flag.required ? " " + word : " [" + word + "]";
        } else if (flag.required) {
            line += " \\fB" + roff(flag.names[0]) + "\\fR " + value_word(flag);
        }
    }
    return line + "\n";
}

std::string flag_entry(const FlagSpec& flag) {
    std::vector<std::string> forms;
    if (!flag.positional.empty()) forms.push_back("\\fI" + roff(flag.positional) + "\\fR");
    for (const std::string& name : flag.names) forms.push_back("\\fB" + roff(name) + "\\fR");
    return ".TP\n" + join(forms) + (flag.names.empty() || flag.value.empty() ? "" : " " + value_word(flag)) +
           "\n" + as_sentence(flag.help + (flag.fallback.empty() ? "" : " (default: " + flag.fallback + ")"));
}

std::string see_also(const std::string& own_name) {
    std::vector<std::string> others;
    for (const char* name : {"isoprobe", "isoprobe-gui", "isoprobe-serve"}) {
        if (name != own_name) others.push_back("\\fB" + roff(name) + "\\fR(1)");
    }
    return ".SH SEE ALSO\n" + join(others) +
           "\n.PP\nThe whole manual is installed in \\fIshare/doc/isoprobe\\fR.\n";
}

}  // namespace

std::string manual_page(const CommandSpec& program) {
    std::string summary = program.help.substr(0, program.help.find_last_not_of('.') + 1);
    summary.replace(0, 1, lower_case(summary.substr(0, 1)));
    // It has no date, so that a build is reproducible.
    std::string page =
        fmt::format(".TH {0} 1 \"\" \"isoprobe {1}\" \"User Commands\"\n.SH NAME\n{0} \\- {2}\n",
                    roff(program.name), ISOPROBE_VERSION, roff(summary));
    page += ".SH SYNOPSIS\n" + usage_line(program.name, program);
    if (!program.commands.empty())
        page += ".br\n\\fB" + roff(program.name) + "\\fR \\fICOMMAND\\fR [\\fIOPTIONS\\fR]\n";
    page += ".SH DESCRIPTION\n" + as_sentence(program.help);
    if (!program.footer.empty()) page += ".PP\n" + as_sentence(program.footer);
    page += ".SH OPTIONS\n";
    for (const FlagSpec& flag : program.flags) page += flag_entry(flag);
    if (!program.commands.empty()) page += ".SH COMMANDS\n";
    for (const CommandSpec& command : program.commands) {
        page += ".SS " + roff(command.name) + "\n" + usage_line(program.name + " " + command.name, command) +
                ".PP\n" + as_sentence(command.help);
        for (const FlagSpec& flag : command.flags) {
            if (flag.names.empty() || flag.names.back() != "--help") page += flag_entry(flag);
        }
    }
    return page + see_also(program.name);
}

}  // namespace isoprobe
