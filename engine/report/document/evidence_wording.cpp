#include "engine/report/document/evidence_wording.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/causes/catalog.h"
#include "engine/analysis/episodes/fork_request.h"
#include "engine/base/text.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

bool ran_without_change(const Experiment& experiment) {
    const bool decisive = experiment.cause == CauseKind::BatchLoad ||
                          experiment.cause == CauseKind::PromptCache ||
                          experiment.cause == CauseKind::Sampling;
    return !decisive || experiment.result == Experiment::Result::NotShown;
}

/// "case 17", or the prompt that a diagnosis brings itself.
std::string fork_place(const Eval& eval, const Fork& fork) {
    return fork.case_index < 0 ? "the open-ended prompt"
                               : "case " + printable(eval.cases[fork.case_index].name, 40);
}

/// "layer 3, attention", or "logits".
std::string operation_place(const KernelTrace& trace, const OperationDifference& operation) {
    const bool in_layer = operation.layer >= 0 && operation.layer < trace.layers;
    return in_layer ? fmt::format("layer {}, {}", operation.layer, operation.operation) : operation.operation;
}

}  // namespace

std::string reading_words(Divergence::Reading reading) {
    return std::array{"", "a near-tie, which points to rounding",
                      "a wide gap, which points to other weights or another prompt",
                      "not the likeliest token, which points to sampling"}
        .at(static_cast<std::size_t>(reading));
}

std::string fork_sentence(const Eval& eval, const Fork& fork) {
    if (fork.turn) {
        const std::array texts = around_difference(fork.variants[0].compared, fork.variants[1].compared, 30);
        const std::array subjects{"the replies", "the app's requests", "the endings"};
        return fmt::format("On {}, {} differ at turn {}: {} ({}) for {} ({}).", fork_place(eval, fork),
                           subjects.at(static_cast<std::size_t>(fork.of)), *fork.turn,
                           in_quotes(texts[1], 70), printable(fork.sources[1], 80), in_quotes(texts[0], 70),
                           printable(fork.sources[0], 80));
    }
    return fmt::format(
        "On {} the replies diverge {}.", fork_place(eval, fork),
        divergence_sentence(first_divergence(fork.variants[0], fork.variants[1]), fork.sources));
}

Table fork_table(const Fork& fork) {
    const Divergence divergence = first_divergence(fork.variants[0], fork.variants[1]);
    if (!divergence.logprobs[0][0] && !divergence.logprobs[1][1]) return {};
    const auto shown = [](Metric logprob) {
        return logprob ? fmt::format("{:.4f}", *logprob) : "not listed";
    };
    Table table{{"logprob of", in_quotes(divergence.pieces[0], 24), in_quotes(divergence.pieces[1], 24)}};
    for (std::size_t reply = 0; reply < 2; ++reply)
        table.push_back({printable(fork.sources[reply], 50), shown(divergence.logprobs[reply][0]),
                         shown(divergence.logprobs[reply][1])});
    return table;
}

std::string disagreement_sentence(const EvalResult& result) {
    const std::optional<Disagreement>& found = result.disagreement;
    if (!found || found->across == 0) return "";
    return fmt::format(
        "Two routes' replies to a case differ {} of the time. Repeats on one route differ {} of the time, "
        "which leaves {} to the choice of route.",
        percent(found->across), percent(found->within), percent(found->between));
}

std::string survival_name(const Suite& suite, const Survival& curve) {
    return curve.route ? suite.routes[*curve.route].name : "across routes";
}

Table survival_table(const Suite& suite, const EvalResult& result) {
    if (result.survival.empty()) return {};
    const std::vector<Survival::Point>& positions = result.survival[0].points;
    std::vector<std::size_t> columns;
    for (std::size_t index = positions.size() - 1; index > 0 && columns.size() < 6; index /= 2)
        columns.insert(columns.begin(), index);
    Table table{{"characters"}};
    for (const std::size_t index : columns) table[0].push_back(std::to_string(positions[index].position));
    table[0].emplace_back("half diverge by");
    for (const Survival& curve : result.survival) {
        std::vector<std::string>& row = table.emplace_back(std::vector{survival_name(suite, curve)});
        for (const std::size_t index : columns) row.push_back(percent(curve.points[index].share));
        row.push_back(curve.median ? std::to_string(*curve.median) : "–");
    }
    return table;
}

std::string trace_sentence(const Eval& eval, const KernelTrace& trace) {
    if (!trace.failure.empty()) return "There is no kernel trace: " + trace.failure;
    const std::string setting =
        fmt::format("Case {}, alone and beside {}", printable(eval.cases[trace.case_index].name, 40),
                    counted(trace.neighbours, "other request"));
    if (!trace.first)
        return fmt::format("{}: no bit differs in the results of {} operations.", setting,
                           trace.operations_compared);
    const OperationDifference& first = *trace.first;
    std::string text =
        fmt::format("{}: bits first differ in {}, in {} of {} values and by up to {}.", setting,
                    operation_place(trace, first), first.differing, first.values, counted(first.ulps, "ULP"));
    if (first.operation != "logits" && !trace.growth.empty()) {
        text += fmt::format(" The relative error is {:.1e} there, and {:.1e} in the logits.", first.relative,
                            trace.growth.back().relative);
    }
    return text +
           fmt::format(" Logits moved by up to {:.2g}, which changed {}.", trace.largest_logit_move,
                       trace.flipped_tokens == 0 ? "no token here" : counted(trace.flipped_tokens, "token"));
}

std::vector<OperationDifference> layer_ends(const KernelTrace& trace) {
    std::vector<OperationDifference> ends;
    for (const OperationDifference& operation : trace.growth) {
        if (operation.layer < 0) continue;
        if (!ends.empty() && ends.back().layer == operation.layer) ends.pop_back();
        ends.push_back(operation);
    }
    return ends;
}

std::string result_words(Experiment::Result result) {
    return replace_all(name_of(result), "-", " ");
}

Table experiment_table(const Suite& suite, const EvalResult& result) {
    if (result.experiments.empty()) return {};
    Table table{{"cause"}};
    for (const RouteResult& route : result.routes) table[0].push_back(suite.routes[route.route].name);
    std::map<CauseKind, std::vector<std::string>> rows;
    for (const Experiment& experiment : result.experiments) {
        rows.try_emplace(experiment.cause, std::vector{name_of(experiment.cause)})
            .first->second.push_back(
                experiment.result == Experiment::Result::Shown ? "SHOWN" : result_words(experiment.result));
    }
    for (auto& [cause, row] : rows) table.push_back(std::move(row));
    return table;
}

std::vector<std::string> untested_sentences(const Suite& suite, const EvalResult& result) {
    std::map<std::pair<CauseKind, std::string>, std::vector<int>> routes;
    for (const Experiment& experiment : result.experiments) {
        if (experiment.result == Experiment::Result::NotTested)
            routes[{experiment.cause, experiment.summary}].push_back(experiment.route);
    }
    std::map<std::pair<std::vector<int>, std::string>, std::vector<std::string>> causes;
    for (const auto& [reason, where] : routes)
        causes[{where, reason.second}].push_back(name_of(reason.first));
    std::vector<std::string> sentences;
    for (const auto& [reason, names] : causes) {
        const bool everywhere = reason.first.size() == result.routes.size();
        sentences.push_back(fmt::format("Not tested{}: {}. {}",
                                        everywhere ? "" : " on " + join(route_names(suite, reason.first)),
                                        join(names), reason.second));
    }
    return sentences;
}

std::string cleared_sentence(const Suite& suite, const EvalResult& result) {
    std::vector<int> cleared;
    for (const RouteResult& route : result.routes) {
        const auto names_it = [&](const Cause& cause) { return cause.concerns(route.route); };
        const auto is_clean = [&](const Experiment& each) {
            return each.route != route.route || ran_without_change(each);
        };
        if (!result.experiments.empty() && route.stability == Stability::Stable &&
            std::ranges::none_of(result.causes, names_it) &&
            std::ranges::all_of(result.experiments, is_clean))
            cleared.push_back(route.route);
    }
    if (cleared.empty()) return "";
    return fmt::format(
        "Nothing found on {}: no effect of load, cache or sampling was shown. That does not rule out a rare "
        "one.",
        list_in_words(route_names(suite, cleared)));
}

std::string same_bits_sentence(const EvalResult& result) {
    const auto lies_in_serving = [](const Cause& cause) { return spec_of(cause.kind).lies_in_serving; };
    return std::ranges::any_of(result.causes, lies_in_serving) ? same_bits_remedy : "";
}

}  // namespace isoprobe
