// What `isoprobe changes` prints, and the timeline that shows the same.
#pragma once

#include "engine/analysis/changes/history.h"
#include "engine/report/document/chart_data.h"

namespace isoprobe {

std::string changes_over_time_text(const ChangesOverTime& found);
std::string changes_over_time_json(const ChangesOverTime& found);
/// "us changed at …, which could be known by …."
std::string dated_change_sentence(const DatedChange& change);

/// Each route's pass rate in one eval over time, or its agreement where nothing is scored, with a mark for
/// each change and deploy. Routes take their colours from `suite`.
CurveData timeline_curves(const History& history, const Suite& suite, int eval);

}  // namespace isoprobe
