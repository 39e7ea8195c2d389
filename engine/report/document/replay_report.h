#pragma once

#include "engine/workflows/run_replay.h"

namespace isoprobe {

std::string replay_sentence(const RunReplay& replay);
std::string replay_counts(const RouteReplay& route);
/// Sentences on the first differences, and on each reason why a reply could not be verified.
std::vector<std::string> replay_details(const RouteReplay& route);

std::string replay_text(const RunReplay& replay);
std::string replay_json(const RunReplay& replay);

}  // namespace isoprobe
