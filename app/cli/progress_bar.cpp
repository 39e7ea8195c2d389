#include "app/cli/progress_bar.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <iostream>
#include <utility>

#include "engine/base/files.h"
#include "engine/base/text.h"

namespace isoprobe::cli {
namespace {

std::size_t terminal_columns() {
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 10 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar() : on_terminal_(isatty(STDERR_FILENO) == 1 && environment("TERM") != "dumb") {}

void ProgressBar::erase() const {
    if (on_terminal_) std::cerr << "\r\x1b[K";
}

void ProgressBar::show(const Progress& progress) {
    for (const RouteProgress& route : progress.routes) {
        if (route.stopped.empty() || !stopped_routes_.insert(route.name).second) continue;
        erase();
        std::cerr << "warning: route " << route.name << " was stopped: " << printable(route.stopped, 700)
                  << '\n';
    }
    const auto filled = [&](int steps) {
        return progress.started && progress.planned() > 0 ? steps * progress.done() / progress.planned() : 0;
    };
    const std::string line = progress.describe();
    if (on_terminal_) {
        constexpr int width = 24;
        std::string bar;
        for (int cell = 0; progress.started && cell < width; ++cell) bar += cell < filled(width) ? "█" : "░";
        std::cerr << "\r" + printable(bar + (bar.empty() ? "" : " ") + line, terminal_columns() - 2) +
                         "\x1b[K";
        return;
    }
    // A download's line ends "NN% of N MB"; without the last digit of NN it changes ten times.
    const std::string step =
        progress.started ? std::to_string(filled(10)) : line.substr(0, line.find('%') - 1);
    if (step != std::exchange(last_step_, step)) std::cerr << line << '\n';
}

}  // namespace isoprobe::cli
