#pragma once

#include "engine/analysis/changes/baseline_summary.h"
#include "tests/support/scripted_run.h"

namespace isoprobe::testing {

inline ScriptedRun unlabelled(int routes, int cases, int rollouts) {
    ScriptedRun scripted(routes, cases, rollouts);
    scripted.eval().scorer = {};
    for (Case& each : scripted.eval().cases) each.expected.reset();
    return scripted;
}

/// Ten rollouts of the same suite, held to the run as its baseline file.
inline ScriptedRun held_to_file_of(const Run& calibration) {
    ScriptedRun scripted(1, 1, 1);
    scripted.suite = *calibration.suite;
    scripted.eval().rollouts = 10;
    scripted.eval().baseline_file = "e.baseline.json";
    scripted.eval().baseline = summarise_as_baseline(calibration, 0);
    return scripted;
}

}  // namespace isoprobe::testing
