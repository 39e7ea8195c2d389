// The charts of curves.
#pragma once

#include "engine/analysis/analysis.h"
#include "engine/report/document/chart_data.h"

namespace isoprobe {

CurveData survival_curves(const Suite& suite, const EvalResult& result);
/// The same for episodes, by turn.
CurveData turn_curves(const Suite& suite, const EvalResult& result);
/// The relative error after each operation, on a scale of powers of ten.
CurveData trace_curve(const KernelTrace& trace);

}  // namespace isoprobe
