#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/analysis/analysis.h"
#include "engine/report/document/text_layout.h"
#include "engine/workflows/gate_choice.h"

namespace isoprobe {

/// The rollouts' rates, and the recommended gate as flags to paste.
std::string variance_report(const Analysis& analysis);
/// The same, with what the gate would miss and falsely flag, and the cases that supply the variance.
std::string calibration_report(const Analysis& analysis, const std::optional<GateChoice>& choice);

/// With a header row. The false alarms are those of the whole budget, and the drops those of the worst of
/// `routes`. `moved` stands for the eval's calibration.
Table error_rates_table(const Analysis& analysis, int eval, const Calibration& moved,
                        std::span<const RouteCalibration> routes);
Table error_rates_header();
/// The one figure for the exit code, and its parts.
std::string false_alarm_sentence(const FalseAlarms& false_alarms);
/// How much the calibration saw, and what runs at other times would add.
std::string coverage_advice(const Coverage& coverage);
Table gate_choice_table(const GateChoice& choice);
std::string gate_choice_caption(const GateChoice& choice);
std::string no_noisy_case(RateKind kind);
/// "4.8 points".
std::string points(double drop);

}  // namespace isoprobe
