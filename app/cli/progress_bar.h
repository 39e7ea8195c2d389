#pragma once

#include <set>
#include <string>

#include "engine/probe/progress.h"

namespace isoprobe::cli {

/// On stderr: one line that is redrawn on a terminal, and a line for each tenth of the work in a log.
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
    std::string last_step_;
    std::set<std::string> stopped_routes_;
};

}  // namespace isoprobe::cli
