#include "engine/workflows/opened_run.h"

#include <utility>

#include "engine/analysis/causes/diagnosed.h"
#include "engine/analysis/changes/comparison_sentences.h"
#include "engine/store/run_reader.h"
#include "engine/workflows/baseline_run.h"

namespace isoprobe {
namespace {

OpenedRun analysed(Run read, Texts texts, Depth depth) {
    const auto run = std::make_shared<const Run>(texts == Texts::Hidden ? without_prompts(std::move(read))
                                                                        : std::move(read));
    Analysis analysis = analyse(*run, depth);
    if (texts == Texts::Hidden) hide_replies(analysis);
    if (depth == Depth::Live && analysis.design.experiments) {
        // A later experiment may take an association back, but not what was shown.
        for (EvalResult& eval : analysis.evals)
            std::erase_if(eval.causes, [](const Cause& cause) { return !cause.shown; });
    }
    const auto own = std::make_shared<const Analysis>(std::move(analysis));
    return {.run = run, .analysis = own, .own_analysis = own};
}

void take_from_held(const Baseline& baseline, const Eval& eval, EvalResult held, EvalResult& result) {
    result.causes = std::move(held.causes);
    for (RouteResult& route : result.routes) {
        RouteResult own = std::exchange(route, std::move(held.routes[held.column_of(route.route)]));
        route.verdict = own.verdict;
        // The gate was applied to the run's own agreement, so that is what must stand beside it.
        if (!eval.agreement_gates.empty()) route.agreement = std::move(own.agreement);
        const RouteComparison* compared = baseline.compared(result.eval, route.route);
        if (compared == nullptr || !route.against_baseline) continue;
        route.against_baseline->result = compared->result();
        route.against_baseline->sentence = comparison_sentence(*compared);
    }
}

void hold_to(const Baseline& baseline, const Run& run, Texts texts, Analysis& analysis) {
    Analysis held = analyse(held_to(*baseline.opened().run, run));
    if (texts == Texts::Hidden) hide_replies(held);
    for (EvalResult& result : analysis.evals) {
        if (baseline.eval(result.eval) != nullptr)
            take_from_held(baseline, run.suite->evals[result.eval], std::move(held.evals[result.eval]),
                           result);
    }
}

}  // namespace

OpenedRun open_run(const std::string& path, Texts texts) {
    return analysed(RunReader(path, RedactedCopy::Accepted).take(), texts, Depth::Full);
}

OpenedRun snapshot_of(Run run, Texts texts) {
    return analysed(std::move(run), texts, Depth::Live);
}

OpenedRun in_context(const OpenedRun& run, const OpenedRun& earlier, const OpenedRun& diagnosis, Texts texts,
                     Depth depth) {
    OpenedRun seen{run.run, run.own_analysis, nullptr, diagnosis.own_analysis, run.own_analysis};
    if (earlier) seen.baseline = std::make_shared<const Baseline>(earlier, *run.run, texts, depth);
    if (depth == Depth::Live || (!earlier && !diagnosis)) return seen;
    Analysis analysis = *run.own_analysis;
    if (earlier) hold_to(*seen.baseline, *run.run, texts, analysis);
    if (diagnosis) add_diagnosis(*seen.diagnosis, analysis);
    seen.analysis = std::make_shared<const Analysis>(std::move(analysis));
    return seen;
}

}  // namespace isoprobe
