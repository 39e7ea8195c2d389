#include "engine/report/document/calibration_report.h"

#include <fmt/format.h>

#include "engine/analysis/gate/baseline_check.h"
#include "engine/analysis/statistics/rollout_rates.h"
#include "engine/base/text.h"
#include "engine/report/document/agreement_sections.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

std::string three_decimals(Metric metric) {
    return metric ? fmt::format("{:.3f}", *metric) : "–";
}

std::string variance_section(const Suite& suite, const EvalResult& result) {
    const Eval& eval = suite.evals[result.eval];
    std::string text = paragraph(suite.function + ", " + eval.name, 0);
    const RateKind kind = eval.main_rate();
    if (kind == RateKind::Agreement)
        text +=
            paragraph("It has no right answers, so the rate is agreement with each case's usual reply.", 2);
    Table table{{"route", "cases", "rollouts", "mean", "p10", "p5", "worst", "own gate"}};
    for (const RouteResult& route : result.routes) {
        const Rate& rate = route.rate_to_calibrate(kind);
        table.push_back({suite.routes[route.route].name, std::to_string(rate.cases),
                         std::to_string(rate.per_rollout.size()), three_decimals(rate.mean),
                         three_decimals(rate.p10), three_decimals(rate.p5), three_decimals(rate.worst),
                         rate.budget ? fmt::format("{:.2f}", rate.budget->gate) : "–"});
    }
    text += format_table(table, 2) + "\n";
    const Calibration& calibration = result.calibration;
    text += paragraph(
        calibration.gate ? fmt::format("Recommended gate (p10 − 0.02): --{} {:.2f} --rollouts {}",
                                       replace_all(name_of(kind), "_", "-"), *calibration.gate, gate_rollouts)
                         : (calibration.has_budget
                                ? "No gate can be recommended, so the budget is the baseline file alone."
                                : "No gate can be recommended."),
        2);
    for (const auto& [route, gate] : calibration.fallback_gates) {
        text += paragraph(fmt::format("The fallback {} gets a gate of its own, {:.2f}; `isoprobe calibrate "
                                      "RUN --write SUITE` sets both.",
                                      suite.routes[route].name, gate),
                          2);
    }
    for (const std::string& warning : calibration.warnings) text += paragraph("Warning: " + warning, 2, 2);
    if (result.proposal.empty()) return text;
    text += paragraph(
        "Many replies differ in ways that may be harmless. If they are, add this to the eval and run "
        "`isoprobe "
        "calibrate RUN --write SUITE`, which needs no new requests:",
        2);
    for (const std::string& line : proposal_lines(result.proposal)) text += "    " + line + "\n";
    return text;
}

std::string error_rates_section(const Suite& suite, const EvalResult& result) {
    std::string text;
    for (const RouteCalibration& route : result.calibration.routes) {
        text +=
            "\n" +
            paragraph(fmt::format("{} at a gate of {:.2f}", suite.routes[route.route].name, route.gate), 2) +
            format_table(error_rates_table(route.by_rollouts), 4, 0);
        std::vector<std::string> cases;
        for (const NoisyCase& each : route.noisy_cases) {
            cases.push_back(fmt::format("{} ({:.0f}%)",
                                        printable(suite.evals[result.eval].cases[each.index].name, 40),
                                        100 * each.share));
        }
        text += paragraph(cases.empty() ? no_noisy_case(result.calibration.kind)
                                        : "Cases by their share of the variance: " + join(cases) + ".",
                          4);
    }
    if (const Metric false_alarm = result.calibration.false_alarm)
        text += "\n" +
                paragraph(fmt::format(
                              "The budget that --write sets fails an unchanged system in at most {} of runs. "
                              "That is for all routes together, and includes {} for the baseline file.",
                              percent(false_alarm), percent(baseline_false_alarm)),
                          2);
    if (text.empty()) return text;
    text += "\n" + paragraph(
                       "False alarms are failures of an unchanged system, if conditions stay as calibrated; "
                       "a burst or drift that this run did not see "
                       "makes them likelier. A drop is caught when it fails four runs in five. --baseline, "
                       "with this run, adds up to 5% false alarms a route.",
                       2);
    return suite.evals[result.eval].case_floor
               ? text + paragraph("case_floor can fail a run too, and is not in these metrics.", 2)
               : text;
}

std::string report_sections(const Analysis& analysis, bool with_error_rates) {
    std::vector<std::string> sections;
    for (const EvalResult& result : analysis.evals) {
        sections.push_back(variance_section(*analysis.suite, result) +
                           (with_error_rates ? error_rates_section(*analysis.suite, result) : ""));
    }
    for (const std::string& note : run_notes(analysis)) sections.push_back(paragraph(note, 0));
    if (analysis.verdict() != Verdict::None) {
        std::string gate = paragraph("By the gates that it ran with: " +
                                         lower_case(verdict_line(analysis.verdict(), *analysis.suite)) + ".",
                                     0);
        for (const std::string& reason : reasons_of(analysis.checks()))
            gate += paragraph("- " + reason, 2, 2);
        sections.push_back(gate);
    }
    return join(sections, "\n");
}

}  // namespace

std::string no_noisy_case(RateKind kind) {
    return kind == RateKind::PassRate ? "No case both passed and failed."
                                      : "No case had both agreeing and disagreeing replies.";
}

std::string points(double drop) {
    return drop <= 0 ? "fails as it is" : (drop >= 1 ? "none" : fmt::format("{:.1f} points", 100 * drop));
}

Table error_rates_table(const std::vector<GateErrorRates>& by_rollouts) {
    Table table{{"rollouts", "false alarms", "drop caught by the gate", "with --baseline"}};
    for (const GateErrorRates& error_rates : by_rollouts) {
        table.push_back({std::to_string(error_rates.rollouts),
                         (error_rates.false_alarm <= 0.001 ? "≤" : "") + percent(error_rates.false_alarm),
                         points(error_rates.detectable_drop), points(error_rates.baseline_drop)});
    }
    return table;
}

std::string variance_report(const Analysis& analysis) {
    return report_sections(analysis, false);
}

std::string calibration_report(const Analysis& analysis) {
    return report_sections(analysis, true);
}

}  // namespace isoprobe
