// The charts of curves.
#pragma once

#include "engine/analysis/changes/history.h"
#include "engine/report/document/chart_data.h"

namespace isoprobe {

CurveData survival_curves(const Suite& suite, const EvalResult& result);
/// The relative error after each operation, on a scale of powers of ten.
CurveData trace_curve(const KernelTrace& trace);
/// Each route's pass rate in one eval from run to run, or its agreement where nothing is scored. Routes take
/// their colours from `suite`.
CurveData trend_curves(const History& history, const Suite& suite, int eval);

}  // namespace isoprobe
