#pragma once

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "engine/base/error.h"

namespace isoprobe {

/// Parses the command line, runs `command`, and turns every failure into one message and an exit code.
template <class Command>
int run_program(CLI::App& app, int argc, char** argv, const Command& command) {
    std::signal(SIGPIPE, SIG_IGN);
    app.set_version_flag("--version", app.get_name() + " " ISOPROBE_VERSION);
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
