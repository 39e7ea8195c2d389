#pragma once

#include "engine/replay/run_replay.h"

namespace isoprobe {

std::string replay_text(const RunReplay& replay);
std::string replay_json(const RunReplay& replay);

}  // namespace isoprobe
