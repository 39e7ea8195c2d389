#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>

#include "engine/probe/progress.h"

namespace isoprobe::cli {

/// On stderr: one line that is redrawn on a terminal, and in a log a line for each quarter of the work or
/// each minute.
class ProgressBar {
public:
    ProgressBar();
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar() { erase(); }

    void show(const Progress& progress);

private:
    void erase() const;

    bool on_terminal_;
    int last_step_ = -1;
    std::optional<std::chrono::steady_clock::time_point> last_line_;
    std::set<std::string> stopped_routes_;
};

}  // namespace isoprobe::cli
