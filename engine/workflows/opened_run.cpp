#include "engine/workflows/opened_run.h"

#include "engine/store/run_reader.h"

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
    return {run, std::make_shared<const Analysis>(std::move(analysis))};
}

}  // namespace

OpenedRun open_run(const std::string& path, Texts texts) {
    return analysed(RunReader(path, RedactedCopy::Accepted).take(), texts, Depth::Full);
}

OpenedRun snapshot_of(Run run, Texts texts) {
    return analysed(std::move(run), texts, Depth::Live);
}

}  // namespace isoprobe
