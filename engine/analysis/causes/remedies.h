#pragma once

#include "engine/analysis/replies.h"

namespace isoprobe {

/// What holds for every cause where the need is an audit, not a budget.
inline constexpr const char* audit_remedy =
    "Where an audit needs the same bits, pin the whole stack (weights, engine build, kernels, hardware) and "
    "replay "
    "the recorded requests, or serve from deterministic hardware. Either is a route: test it like any other.";

/// Gives the cause a remedy, or adds to its own, by what is known of who runs its routes.
void fit_remedy(const Replies& replies, const EvalResult& result, Cause& cause);

}  // namespace isoprobe
