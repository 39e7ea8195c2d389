// How much replies disagree: within and between routes, and how far into their text they get first.
#pragma once

#include "engine/analysis/replies.h"

namespace isoprobe {

/// Over the cases that two routes answered twice each. Nothing if there is none.
std::optional<Disagreement> divide_disagreement(const EvalResult& result);

/// A curve for each route, and one across routes. None unless long replies differ.
std::vector<Survival> measure_survival(const Replies& replies, const EvalResult& result);

}  // namespace isoprobe
