#pragma once

#include <string>
#include <vector>

#include "engine/analysis/analysis.h"
#include "engine/report/document/text_layout.h"

namespace isoprobe {

/// The rollouts' rates, and the recommended gate as flags to paste.
std::string variance_report(const Analysis& analysis);
/// The same, with what the gate would miss and falsely flag, and the cases that supply the variance.
std::string calibration_report(const Analysis& analysis);

/// With a header row.
Table error_rates_table(const std::vector<GateErrorRates>& by_rollouts);
std::string no_noisy_case(RateKind kind);
/// "4.8 points".
std::string points(double drop);

}  // namespace isoprobe
