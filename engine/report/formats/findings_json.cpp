#include "engine/report/formats/findings_json.h"

#include "engine/base/json_values.h"
#include "engine/report/document/evidence_wording.h"
#include "engine/report/document/headline.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

OrderedJson fork_json(const Eval& eval, const std::optional<Fork>& fork) {
    if (!fork) return nullptr;
    OrderedJson object{
        {"case", fork->case_index < 0 ? OrderedJson() : OrderedJson(eval.cases[fork->case_index].name)},
        {"sources", fork->sources},
        {"texts", list(fork->variants, [](const Variant& each) { return each.compared; })}};
    if (fork->turn) {
        object["turn"] = *fork->turn;
        object["of"] = std::array{"replies", "requests", "endings"}.at(static_cast<std::size_t>(fork->of));
    }
    object.update(divergence_json(first_divergence(fork->variants[0], fork->variants[1])));
    return object;
}

OrderedJson with_evidence(OrderedJson object, const Eval& eval, const Evidence& evidence) {
    object["p"] = or_null(evidence.p);
    object["counted"] = or_null(evidence.counted);
    object["arms"] = list(evidence.arms, [](const Arm& arm) {
        return OrderedJson{{"name", arm.name}, {"total", arm.total}, {"changed", arm.changed}};
    });
    object["cases"] = case_names(eval, evidence.cases);
    object["attributes"] = evidence.attributes;
    object["fork"] = fork_json(eval, evidence.fork);
    return object;
}

OrderedJson operation_json(const OperationDifference& found) {
    return {{"layer", found.layer},         {"operation", found.operation}, {"values", found.values},
            {"differing", found.differing}, {"ulps", found.ulps},           {"largest", found.largest},
            {"relative", found.relative}};
}

OrderedJson trace_json(const Suite& suite, const Eval& eval, const KernelTrace& trace) {
    OrderedJson object{{"route", suite.routes[trace.route].name},
                       {"case", eval.cases[trace.case_index].name},
                       {"summary", trace_sentence(eval, trace)},
                       {"identical", trace.failure.empty() ? OrderedJson(!trace.first) : OrderedJson()},
                       {"first_difference", trace.first ? operation_json(*trace.first) : OrderedJson()}};
    object["growth"] = list(layer_ends(trace), operation_json);
    return object;
}

OrderedJson survival_json(const Suite& suite, const Survival& curve) {
    return {{"route", curve.route ? OrderedJson(suite.routes[*curve.route].name) : OrderedJson()},
            {"characters", list(curve.points, [](const Survival::Point& point) { return point.position; })},
            {"identical", list(curve.points, [](const Survival::Point& point) { return point.share; })},
            {"median", curve.median ? OrderedJson(*curve.median) : OrderedJson()}};
}

OrderedJson disagreement_json(const std::optional<Disagreement>& found) {
    if (!found) return nullptr;
    return {{"across", found->across},
            {"within", found->within},
            {"between", found->between},
            {"between_share", or_null(found->between_share)}};
}

OrderedJson diagnosis_json(const Analysis& analysis, const EvalResult& result) {
    if (!analysis.design.experiments) return nullptr;
    const Suite& suite = *analysis.suite;
    const Eval& eval = suite.evals[result.eval];
    const auto experiment = [&](const Experiment& each) {
        return with_evidence({{"cause", name_of(each.cause)},
                              {"route", suite.routes[each.route].name},
                              {"result", name_of(each.result)},
                              {"summary", each.summary}},
                             eval, each.detail);
    };
    return {{"budget", analysis.design.experiments->budget},
            {"requests", analysis.requests},
            {"experiments", list(result.experiments, experiment)},
            {"traces",
             list(result.traces, [&](const KernelTrace& each) { return trace_json(suite, eval, each); })}};
}

}  // namespace

OrderedJson divergence_json(const Divergence& divergence) {
    const std::string reading =
        std::array{"", "near-tie", "wide-gap", "drawn"}.at(static_cast<std::size_t>(divergence.reading));
    const auto pair = [](const std::array<Metric, 2>& both) {
        return OrderedJson::array({or_null(both[0]), or_null(both[1])});
    };
    return {{"unit", divergence.by_token ? "token" : "word"},
            {"index", divergence.index},
            {"offset", divergence.offset},
            {"pieces", divergence.pieces},
            {"margin", or_null(divergence.margin)},
            {"logprobs", divergence.by_token ? list(divergence.logprobs, pair) : OrderedJson()},
            {"reading", or_null(reading)}};
}

OrderedJson splits_json(const RouteResult& route) {
    return list(route.splits, [](const AttributeSplit& split) {
        return OrderedJson{{"attributes", split.detail.attributes},
                           {"summary", split.summary},
                           {"accounts_for", or_null(split.accounts_for)}};
    });
}

OrderedJson attribution_json(const Attribution& attribution) {
    const auto part_json = [](const Attribution::Part& part) {
        return OrderedJson{{"cause", name_of(part.cause)},
                           {"grade", grade_of(part.cause, part.shown)},
                           {"share", part.share},
                           {"new", or_null(part.new_share)}};
    };
    return {{"unusual", or_null(attribution.unusual)},
            {"baseline", or_null(attribution.baseline)},
            {"parts", list(attribution.parts, part_json)}};
}

OrderedJson backends_json(const RouteResult& route) {
    return list(route.backends, [](const BackendResult& each) {
        return OrderedJson{{"attribute", each.attribute},
                           {"value", each.value},
                           {"replies", each.replies},
                           {"new", each.is_new},
                           {"pass_rate", or_null(each.pass_rate)},
                           {"agreement", or_null(each.agreement)}};
    });
}

void add_findings_json(const Analysis& analysis, const EvalResult& result, OrderedJson& report) {
    const Suite& suite = *analysis.suite;
    report["disagreement"] = disagreement_json(result.disagreement);
    report["survival"] =
        list(result.survival, [&](const Survival& curve) { return survival_json(suite, curve); });
    report["causes"] = list(result.causes, [&](const Cause& cause) {
        return with_evidence({{"cause", name_of(cause.kind)},
                              {"routes", route_names(suite, cause.routes)},
                              {"grade", grade_of(cause)},
                              {"evidence", cause.evidence},
                              {"remedy", cause.remedy},
                              {"share", cause.share},
                              {"new", or_null(cause.new_share)}},
                             suite.evals[result.eval], cause.detail);
    });
    const Headline headline = headline_of(suite, result);
    report["headline"] = headline.finding;
    report["next_step"] = or_null(headline.next_step);
    report["audit_remedy"] = or_null(same_bits_sentence(result));
    report["diagnosis"] = diagnosis_json(analysis, result);
}

}  // namespace isoprobe
