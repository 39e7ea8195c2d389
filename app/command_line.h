#pragma once

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "app/manual/command_spec.h"
#include "engine/base/error.h"

namespace isoprobe {

inline FlagSpec spec_of(const CLI::Option& option) {
    FlagSpec flag{.positional = option.get_positional() ? option.get_name(true) : "",
                  .help = option.get_description(),
                  .required = option.get_required(),
                  .repeats = option.get_expected_max() > 2};
    for (const std::string& name : option.get_snames()) flag.names.push_back("-" + name);
    for (const std::string& name : option.get_lnames()) flag.names.push_back("--" + name);
    if (option.get_items_expected_max() == 0) return flag;
    const std::string type = option.get_type_name();  // such as "N", or "TEXT:{on,off}"
    flag.value = type.substr(0, type.find(':'));
    flag.fallback = option.get_default_str();
    if (const std::size_t open = type.find('{'); open != std::string::npos)
        flag.choices = CLI::detail::split(type.substr(open + 1, type.find('}') - open - 1), ',');
    return flag;
}

inline CommandSpec spec_of(const CLI::App& app) {
    CommandSpec command{app.get_name(), app.get_description(), app.get_footer()};
    for (const CLI::Option* option : app.get_options()) {
        if (!option->get_group().empty()) command.flags.push_back(spec_of(*option));
    }
    for (const CLI::App* each : app.get_subcommands({})) command.commands.push_back(spec_of(*each));
    return command;
}

/// --version, --man and --completion, each of which prints its text and ends the program.
inline void add_describing_flags(CLI::App& app) {
    const auto finish_with = [](const std::string& text) {
        if (!(std::cout << text << std::flush)) throw std::runtime_error("stdout cannot be written");
        throw CLI::Success();
    };
    app.set_version_flag("--version", app.get_name() + " " ISOPROBE_VERSION);
    app.add_flag_callback(
        "--man", [=, &app] { finish_with(manual_page(spec_of(app))); }, "Print the manual page, in roff");
    app.add_option_function<std::string>(
           "--completion",
           [=, &app](const std::string& shell) { finish_with(completion_script(spec_of(app), shell)); },
           "Print the completion script for this shell")
        ->check(CLI::IsMember({"bash", "zsh", "fish"}));
}

/// Parses the command line, runs `command`, and turns every failure into one message and an exit code.
template <class Command>
int run_program(CLI::App& app, int argc, char** argv, const Command& command) {
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size is then a full disk
    add_describing_flags(app);
    try {
        app.parse(argc, argv);
        return command();
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? ExitDone : ExitBadInput;
    } catch (const InputError& error) {
        std::cerr << "error: " << error.what() << '\n';
        return ExitBadInput;
    } catch (const std::bad_alloc&) {
        std::cerr << "error: out of memory\n";
    } catch (const std::exception& error) {
        std::cerr << "error: " << error.what() << '\n';
    }
    return ExitInconclusive;
}

}  // namespace isoprobe
