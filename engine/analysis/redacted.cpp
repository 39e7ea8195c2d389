#include "engine/analysis/redacted.h"

namespace isoprobe {

namespace {

/// Keys and labels come from the replies too.
void drop_field_names_and_labels(RouteResult& route, Gate& gate) {
    route.fields.clear();
    route.labels = route.groups = {};
    if (!route.against_baseline) return;
    route.against_baseline->cases.clear();
    if (route.against_baseline->result != CheckResult::Broken) return;
    for (Check& check : gate.checks) {
        if (check.name == check_name::baseline && check.reason.ends_with(route.against_baseline->sentence))
            check.reason = "regressed against the baseline";
    }
}

}  // namespace

void drop_reply_texts(Analysis& analysis, void (*placeholder)(std::string&)) {
    for (EvalResult& result : analysis.evals) {
        for (CaseResult& each : result.cases) {
            for (Variant& variant : each.variants) {
                variant.text = redacted_text;
                variant.tokens.clear();
                variant.conflict.reset();
                placeholder(variant.compared);
            }
        }
        result.proposal = {};
        for (Cause& cause : result.causes) cause.detail.fork.reset();
        for (Experiment& experiment : result.experiments) experiment.detail.fork.reset();
        for (RouteResult& route : result.routes) {
            drop_field_names_and_labels(route, result.gate);
            for (AttributeSplit& split : route.splits) split.detail.fork.reset();
        }
        result.gate.reasons = reasons_of(result.gate.checks);
    }
}

}  // namespace isoprobe
