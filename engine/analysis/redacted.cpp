#include "engine/analysis/redacted.h"

namespace isoprobe {

void drop_reply_texts(Analysis& analysis, void (*placeholder)(std::string&)) {
    for (EvalResult& result : analysis.evals) {
        for (CaseResult& each : result.cases) {
            for (Variant& variant : each.variants) {
                variant.text = redacted_text;
                variant.tokens.clear();
                placeholder(variant.compared);
            }
        }
        for (Cause& cause : result.causes) cause.detail.fork.reset();
        for (Experiment& experiment : result.experiments) experiment.detail.fork.reset();
        for (RouteResult& route : result.routes) {
            for (AttributeSplit& split : route.splits) split.detail.fork.reset();
        }
    }
}

}  // namespace isoprobe
