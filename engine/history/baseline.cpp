#include "engine/history/baseline.h"

#include <algorithm>

#include "engine/analysis/run_pair.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/report/comparison_report.h"
#include "engine/store/run_reader.h"
#include "engine/store/run_tables.h"

namespace isoprobe {

void require_comparable(const Run& baseline, const Suite& suite) {
    if (baseline.diagnosis)
        throw InputError({baseline.path}, "this is a diagnosis, which asked only a few fragile cases",
                         "Name a run of `isoprobe eval`");
    if (baseline.shard)
        throw InputError({baseline.path}, "this is only " + baseline.shard->in_words(),
                         "Join the shards with `isoprobe merge`, and name that run");
    const Run planned = blank_run(suite);
    const std::vector<Match> evals = match_evals(*baseline.suite, suite);
    for (int index = 0; index < std::ssize(suite.evals); ++index) {
        const auto match = std::ranges::find(evals, index, &Match::after);
        if (match != evals.end()) {
            const RunPair pair(baseline, planned, *match);
            if (pair.new_eval.is_scored() && !pair.old_eval.is_scored()) {
                throw InputError({baseline.path},
                                 "it has no scores for the eval " + in_quotes(pair.new_eval.name),
                                 "Score it with `isoprobe score RUN SUITE`");
            }
            if (!pair.cases.empty() && !pair.routes.empty()) continue;
        }
        throw InputError({baseline.path},
                         "it shares no case or no route with the eval " + in_quotes(suite.evals[index].name),
                         "Take a run of this suite as the baseline, or pick an eval with --dataset");
    }
}

void record_baseline(const Run& baseline, const std::string& run_path) {
    const Comparison comparison = compare(baseline, RunReader(run_path).run());
    RunTables tables(run_path);
    tables.begin();
    for (const EvalComparison& eval : comparison.evals) {
        std::vector<Change> changes = eval.changes;
        std::erase_if(changes,
                      [](const Change& change) { return change.kind == "gate"; });  // it cannot move a reply
        for (const RouteComparison& route : eval.routes) {
            std::string reason = "against the baseline: " + comparison_sentence(route);
            if (route.verdict() == Verdict::Fail) reason += ". " + changes_sentence(changes);
            tables.insert(BaselineFinding{eval.eval, route.route, name_of(route.verdict()), reason});
        }
        const std::string note = "The baseline of " + eval.name + " is " + baseline.path + ", on " +
                                 counted(eval.shared_cases, "case") + ". " + coverage_sentence(eval);
        tables.insert(BaselineFinding{eval.eval, 0, name_of(Verdict::None), std::string(trim(note))});
    }
    tables.commit();
}

}  // namespace isoprobe
