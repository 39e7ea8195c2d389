#pragma once

#include "engine/analysis/replies.h"

namespace isoprobe {

/// Fills in `episodes` of the result and its routes, and the `fork` of each case.
void summarise_episodes(const Replies& replies, EvalResult& result);

/// The sampling that a route was sent. An app may choose another for each turn. Then it is that of the turns
/// at which the model forked, and without those the least steady.
Sampling sampling_sent(const Replies& replies, int route);

}  // namespace isoprobe
