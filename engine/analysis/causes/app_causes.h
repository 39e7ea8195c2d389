// What an app itself accounts for in its episodes.
#pragma once

#include "engine/analysis/causes/shares.h"
#include "engine/analysis/episodes/episode_changes.h"

namespace isoprobe {

/// Nothing if there is no baseline, or if these cases show no one change.
std::optional<EpisodeChange> change_from_baseline(const Shares& shares, int route,
                                                  const std::vector<int>& cases);

/// Episodes that the app did not bring to an end.
void explain_by_app_failures(Shares& shares);
/// Episodes that left the usual ones where the app's own requests differed.
void explain_by_app_input(Shares& shares);
/// Narrows the cause's example from two whole episodes to the turn at which their replies differ.
void narrow_to_turn(const Replies& replies, Cause& cause);

}  // namespace isoprobe
