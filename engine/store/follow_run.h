#pragma once

#include <functional>
#include <thread>

#include "engine/store/run.h"

namespace isoprobe {

/// A thread that follows a run file while it is written, and calls `publish` a few times a second.
std::jthread follow_run(std::string path, std::function<void(const Run&)> publish);

}  // namespace isoprobe
