#include <fmt/format.h>

#include <algorithm>

#include "app/manual/command_spec.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// By the word that stands for the value in the help.
bool takes_path(const FlagSpec& flag) {
    const std::string& word = flag.positional.empty() ? flag.value : flag.positional;
    return std::ranges::any_of(split("DIR FILE KEY.pem NEW OLD PATH RUN SUITE", ' '),
                               [&](std::string_view path) { return word.find(path) != std::string::npos; });
}

bool takes_paths(const CommandSpec& command) {
    return std::ranges::any_of(
        command.flags, [](const FlagSpec& flag) { return !flag.positional.empty() && takes_path(flag); });
}

std::string command_names(const CommandSpec& program, std::string_view separator) {
    std::vector<std::string> names;
    for (const CommandSpec& command : program.commands) names.push_back(command.name);
    return join(names, separator);
}

std::string function_name(const CommandSpec& program) {
    return "_" + replace_all(program.name, "-", "_");
}

/// As sh, zsh and fish all read it.
std::string shell_word(const std::string& text) {
    return "'" + replace_all(text, "'", "'\\''") + "'";
}

std::string bash_case(const std::string& pattern, const CommandSpec& command) {
    std::string values;
    std::vector<std::string> names;
    for (const FlagSpec& flag : command.flags) {
        names.insert(names.end(), flag.names.begin(), flag.names.end());
        if (flag.names.empty() || flag.value.empty()) continue;
        values += fmt::format("        {}) words='{}' paths={} ;;\n", join(flag.names, "|"),
                              join(flag.choices, " "), takes_path(flag));
    }
    return fmt::format(
        "    {})\n        case $previous in\n{}"
        "        *) if [[ $current == -* ]]; then words='{}'; else words='{}' paths={}; fi ;;\n"
        "        esac ;;\n",
        pattern, values, join(names, " "), command_names(command, " "), takes_paths(command));
}

std::string bash_script(const CommandSpec& program) {
    std::string cases;
    for (const CommandSpec& command : program.commands) cases += bash_case(command.name, command);
    return fmt::format(R"sh({0}() {{
    local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} command='' words='' paths=false
    ((COMP_CWORD > 1)) && command=${{COMP_WORDS[1]}}
    # Bash parts --flag=value at the sign.
    [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
    [[ $current == = ]] && current=''
    case $command in
{1}    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
    if $paths; then compopt -o default; fi
}}
complete -F {0} {2}
)sh",
                       function_name(program), cases + bash_case("*", program), program.name);
}

std::string zsh_text(std::string text) {
    for (const char* special : {"\\", "[", "]", ":"})
        text = replace_all(text, special, std::string("\\") + special);
    return text;
}

std::string zsh_arguments(const CommandSpec& command) {
    std::string specs;
    for (const FlagSpec& flag : command.flags) {
        std::string action = takes_path(flag) ? "_files" : " ";
        if (!flag.choices.empty()) action = "(" + join(flag.choices, " ") + ")";
        const char* const again = flag.repeats ? "*" : "";
        for (const std::string& name : flag.names) {
            specs += " \\\n        " +
                     shell_word(flag.value.empty()
                                    ? fmt::format("{}[{}]", name, zsh_text(flag.help))
                                    : fmt::format("{}{}=[{}]:{}:{}", again, name, zsh_text(flag.help),
                                                  zsh_text(flag.value), action));
        }
        if (!flag.positional.empty())
            specs += " \\\n        " + shell_word(fmt::format("{}:{}:{}", again, flag.positional, action));
    }
    return specs;
}

std::string zsh_script(const CommandSpec& program) {
    std::string cases, listed;
    for (const CommandSpec& command : program.commands) {
        cases += fmt::format("    {}) shift words; ((CURRENT--)); _arguments{}\n        return ;;\n",
                             command.name, zsh_arguments(command));
        listed += "\n    " + shell_word(command.name + ":" + command.help);
    }
    const std::string head = "#compdef " + program.name + "\n";
    if (program.commands.empty()) return head + "_arguments" + zsh_arguments(program) + "\n";
    return fmt::format(
        "{}((CURRENT > 2)) && case $words[2] in\n{}esac\nlocal -a subcommands=({})\n"
        "_arguments{} \\\n        '1:command:{{_describe command subcommands}}'\n",
        head, cases, listed, zsh_arguments(program));
}

std::string fish_flags(const std::string& start, const CommandSpec& command) {
    std::string lines = takes_paths(command) ? start + " -F\n" : "";
    for (const FlagSpec& flag : command.flags) {
        if (flag.names.empty()) continue;
        lines += start;
        for (const std::string& name : flag.names)
            lines += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
        if (!flag.value.empty()) lines += takes_path(flag) ? " -r -F" : " -x";
        if (!flag.choices.empty()) lines += " -a " + shell_word(join(flag.choices, " "));
        lines += " -d " + shell_word(flag.help) + "\n";
    }
    return lines;
}

std::string fish_script(const CommandSpec& program) {
    const std::string start = "complete -c " + program.name;
    if (program.commands.empty()) return fish_flags(start, program);
    const auto after = [&](const std::string& condition) { return start + " -n " + shell_word(condition); };
    const std::string before_command =
        after("not __fish_seen_subcommand_from " + command_names(program, " "));
    std::string script = start + " -f\n" + fish_flags(before_command, program);
    for (const CommandSpec& command : program.commands) {
        script += fmt::format("{} -a {} -d {}\n", before_command, command.name, shell_word(command.help)) +
                  fish_flags(after("__fish_seen_subcommand_from " + command.name), command);
    }
    return script;
}

}  // namespace

std::string completion_script(const CommandSpec& program, const std::string& shell) {
    if (shell == "bash") return bash_script(program);
    return shell == "zsh" ? zsh_script(program) : fish_script(program);
}

}  // namespace isoprobe
