#include "app/cli/progress_bar.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <iostream>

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
    const int step = progress.started ? static_cast<int>(filled(4)) : -1;
    const auto now = std::chrono::steady_clock::now();
    // A line a minute tells a CI runner that the job is alive.
    const bool is_due = !last_line_ || now - *last_line_ >= std::chrono::seconds(step == last_step_ ? 60 : 2);
    if (!is_due) return;
    std::cerr << line << '\n';
    last_step_ = step;
    last_line_ = now;
}

}  // namespace isoprobe::cli
