// The answer in a sentence or two, which every report, page and review opens with.
#pragma once

#include "engine/analysis/route_ranking.h"

namespace isoprobe {

struct Headline {
    std::string finding;    ///< the worst route, the size of its trouble, and the cause
    std::string others;     ///< how the other routes stand; it may be empty
    std::string next_step;  ///< it may be empty
};

Headline headline_of(const Suite& suite, const EvalResult& result);

// The parts of a headline, for any route in trouble. Each is a sentence, or empty.

std::string trouble_sentence(const Suite& suite, const EvalResult& result, const RankedRoute& ranked);
std::string cause_sentence(const Suite& suite, const RankedRoute& ranked);
std::string next_step_for(const EvalResult& result, const RankedRoute& ranked);
/// That these routes, which are in no trouble, held their checks.
std::string healthy_sentence(const Suite& suite, const std::vector<RankedRoute>& routes);

/// "75%", with a decimal where rounding would hide that it is not 0%, 100% or `unlike`.
std::string round_percent(Metric share, Metric unlike = {});

}  // namespace isoprobe
