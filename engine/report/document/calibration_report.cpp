#include "engine/report/document/calibration_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/gate/budget.h"
#include "engine/analysis/gate/false_alarm_shares.h"
#include "engine/analysis/statistics/gate_errors.h"
#include "engine/base/text.h"
#include "engine/report/document/agreement_sections.h"
#include "engine/report/document/setup_reports.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

std::string three_decimals(Metric metric) {
    return metric ? fmt::format("{:.3f}", *metric) : "–";
}

/// By the noise that was seen. A short calibration alone does not make a gate useless.
bool is_too_noisy_to_gate(const FalseAlarms& false_alarms) {
    return false_alarms.gates + false_alarms.other_checks > 2 * most_false_alarms;
}

std::string gate_rule(const Calibration& calibration) {
    if (calibration.gate == calibration.gate_by_p10) return "p10 − 0.02";
    return fmt::format("p10 − 0.02 is {:.2f}, which would fail an unchanged system too often",
                       calibration.gate_by_p10.value_or(0));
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
        calibration.gate
            ? fmt::format("Recommended gate ({}): --{} {:.2f} --rollouts {}", gate_rule(calibration),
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
        "`isoprobe calibrate RUN --write SUITE`, which needs no new requests:",
        2);
    for (const std::string& line : proposal_lines(result.proposal)) text += "    " + line + "\n";
    return text;
}

std::string error_rates_section(const Analysis& analysis, const EvalResult& result) {
    const Suite& suite = *analysis.suite;
    const Calibration& calibration = result.calibration;
    if (calibration.routes.empty()) return "";
    std::string text =
        "\n" + format_table(error_rates_table(analysis, result.eval, calibration, calibration.routes), 2, 0) +
        paragraph(std::string("A drop is caught when it fails four runs in five") +
                      (calibration.routes.size() > 1 ? ", on the route where that takes the most." : "."),
                  2) +
        "\n";
    for (const RouteCalibration& route : calibration.routes) {
        std::vector<std::string> cases;
        for (const NoisyCase& each : route.noisy_cases) {
            cases.push_back(fmt::format("{} ({:.0f}%)",
                                        printable(suite.evals[result.eval].cases[each.index].name, 40),
                                        100 * each.share));
        }
        text += paragraph(suite.routes[route.route].name + ": " +
                              (cases.empty() ? no_noisy_case(calibration.kind)
                                             : "Cases by their share of the variance: " + join(cases) + "."),
                          2, 2);
    }
    return text;
}

std::string budget_section(const Analysis& analysis, const std::optional<GateChoice>& choice) {
    std::string text = paragraph("The budget that --write sets", 0) +
                       paragraph(false_alarm_sentence(analysis.false_alarms.value()), 2) +
                       paragraph(coverage_advice(analysis.coverage), 2);
    if (!choice) return text;
    return text + "\n" + format_table(gate_choice_table(*choice), 2, 3) +
           paragraph(gate_choice_caption(*choice), 2);
}

std::string report_sections(const Analysis& analysis, bool with_error_rates,
                            const std::optional<GateChoice>& choice) {
    std::vector<std::string> sections;
    for (const EvalResult& result : analysis.evals) {
        sections.push_back(variance_section(*analysis.suite, result) +
                           (with_error_rates ? error_rates_section(analysis, result) : ""));
    }
    if (with_error_rates && analysis.false_alarms) sections.push_back(budget_section(analysis, choice));
    if (!with_error_rates && analysis.false_alarms && is_too_noisy_to_gate(*analysis.false_alarms))
        sections.push_back(paragraph("Warning: " + false_alarm_sentence(*analysis.false_alarms), 0, 2));
    for (const std::string& note : run_notes(analysis)) {
        // A calibration is how a gate comes to be.
        if (!with_error_rates || note != not_gated_note) sections.push_back(paragraph(note, 0));
    }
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

Table error_rates_header() {
    return {{"rollouts", "false alarms", "drop caught by the gate", "by the baseline"}};
}

Table error_rates_table(const Analysis& analysis, int eval, const Calibration& moved,
                        std::span<const RouteCalibration> routes) {
    Table table = error_rates_header();
    for (std::size_t row = 0; row < std::size(assessed_rollouts); ++row) {
        const auto worst = [&](double GateErrorRates::*drop) {
            const auto of_route = [&](const RouteCalibration& route) { return route.by_rollouts[row].*drop; };
            const double least = of_route(*std::ranges::min_element(routes, {}, of_route));
            return points(least <= 0 ? least : of_route(*std::ranges::max_element(routes, {}, of_route)));
        };
        const int rollouts = assessed_rollouts[row];
        table.push_back({std::to_string(rollouts),
                         percent(false_alarms_of(analysis, rollouts, eval, &moved).total()),
                         worst(&GateErrorRates::detectable_drop), worst(&GateErrorRates::baseline_drop)});
    }
    return table;
}

std::string false_alarm_sentence(const FalseAlarms& false_alarms) {
    const auto part = [](double share) {
        return share < 0.001 ? "under 0.1%" : percent(std::min(share, 1.0));
    };
    std::vector<std::string> parts{
        part(false_alarms.gates) + " for the gates", part(false_alarms.baseline) + " for the baseline",
        part(false_alarms.unseen_spells) + " for bad spells that the calibration did not meet"};
    if (false_alarms.other_checks > 0)
        parts.push_back(part(false_alarms.other_checks) + " for case_floor and pass_hat");
    std::string text = fmt::format(
        "An unchanged system fails up to {} of runs, over all routes, evals and checks. That is {}.",
        percent(false_alarms.total()), list_in_words(parts));
    if (is_too_noisy_to_gate(false_alarms)) text += " This is too often to gate on.";
    if (false_alarms.inconclusive < 0.01) return text;
    return text + fmt::format(
                      " About {:.0f}% more will be inconclusive, because a bad spell covers the whole run. "
                      "The sequential gate waits such a spell out.",
                      100 * false_alarms.inconclusive);
}

std::string coverage_advice(const Coverage& coverage) {
    std::string seen = coverage.occasions == 1
                           ? fmt::format(
                                 "All {} rollouts were made in one stretch, so the figure does not "
                                 "cover a drift from day to day.",
                                 coverage.rollouts)
                           : fmt::format("The {} rollouts were made at {} times, an hour or more apart.",
                                         coverage.rollouts, coverage.occasions);
    const double now = unseen_spell_chance(coverage.rollouts, coverage.occasions);
    if (now <= 0.01) return seen;
    return fmt::format(
        "{} Two more runs of {} on other days would bring the {} for spells down to {}: name them all, "
        "as in `isoprobe calibrate A B C`.",
        seen, calibration_rollouts, percent(now),
        percent(unseen_spell_chance(coverage.rollouts + 2 * calibration_rollouts, coverage.occasions + 2)));
}

Table gate_choice_table(const GateChoice& choice) {
    Table table{{""},
                {"requests"},
                {"cost"},
                {"false alarms"},
                {"cases that it would catch if one broke"},
                {"catches all cases falling by"},
                {"catches the flaky ones falling by"}};
    const auto add_column = [&](const std::string& title, const GateOption& option,
                                const std::string& about) {
        const auto caught = [](Metric drop) { return drop ? points(*drop) : "not caught"; };
        const std::array cells{title,
                               about + std::to_string(option.spending.requests),
                               cost_range(option.spending),
                               percent(option.false_alarm),
                               fmt::format("{} of {}", option.breakable_cases, choice.cases),
                               caught(option.drop),
                               caught(option.flaky_drop)};
        for (std::size_t row = 0; row < cells.size(); ++row) table[row].push_back(cells[row]);
    };
    add_column("eval", choice.fixed, "");
    if (choice.sequential) add_column("eval --sequential", *choice.sequential, "about ");
    if (!choice.has_flaky_cases) table.pop_back();
    return table;
}

std::string gate_choice_caption(const GateChoice& choice) {
    if (!choice.sequential) return "The sequential gate cannot be used: " + choice.why_not_sequential + ".";
    return "The sequential gate stops as soon as it can decide, but it measures no rates and finds no "
           "causes.";
}

std::string variance_report(const Analysis& analysis) {
    return report_sections(analysis, false, std::nullopt);
}

std::string calibration_report(const Analysis& analysis, const std::optional<GateChoice>& choice) {
    return report_sections(analysis, true, choice);
}

}  // namespace isoprobe
