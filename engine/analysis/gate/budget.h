// A suite's budget as a whole: all its gates and baseline files decide one exit code.
#pragma once

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// What one route would spend on each aspect that it tests against a baseline file of this run.
double aspect_false_alarm(const Run& run, const EvalResult& result);

/// Lowers the recommended gates where they would fail an unchanged system too often. Fills in `coverage`,
/// `false_alarms` and each calibration's error rates.
void settle_budget(const Run& run, Analysis& analysis);

/// Gives the calibration these gates, by route, and works out its error rates again.
void move_gates(const EvalResult& result, const std::map<int, double>& gates, Calibration& calibration);

/// For runs of one of `assessed_rollouts`, where the analysis has a budget. `moved` stands for the main
/// calibration of `eval`.
FalseAlarms false_alarms_of(const Analysis& analysis, int rollouts, int eval = 0,
                            const Calibration* moved = nullptr);

}  // namespace isoprobe
