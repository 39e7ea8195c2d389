// What a gate on the rate would falsely flag, and what it would catch.
#pragma once

#include "engine/analysis/statistics/spells.h"

namespace isoprobe {

inline constexpr int gate_rollouts = 10;
inline constexpr int calibration_rollouts = 50;
inline constexpr int assessed_rollouts[] = {5, gate_rollouts, 20, 50};

/// p10 − 0.02, rounded down to two decimals.
double recommended_gate(double p10);

/// The chance that the noise of `series`, and spells like the known ones, put a run under the gate. Needs two
/// rates, as do the next two.
double gate_false_alarm(const RolloutRates& series, const KnownSpells& spells, double gate, int rollouts);
/// The fall in the rate that the gate catches 80% of the time.
double drop_caught_by_gate(const RolloutRates& series, double gate, int rollouts);
/// The same for a test of the mean against `series`, at this significance.
double drop_caught_by_test(const RolloutRates& series, double significance, int rollouts);

/// The false alarms to allow for spells that a calibration never met. `occasions` are the separate times at
/// which its rollouts were made.
double unseen_spell_chance(int rollouts, int occasions);

}  // namespace isoprobe
