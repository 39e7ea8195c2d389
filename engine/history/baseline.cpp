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
    const Run planned = blank_run(suite);
    const std::vector<Match> evals = match_evals(*baseline.suite, suite);
    for (int index = 0; index < std::ssize(suite.evals); ++index) {
        const auto match = std::ranges::find(evals, index, &Match::after);
        if (match != evals.end()) {
            const RunPair pair(baseline, planned, *match);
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
        for (const RouteComparison& route : eval.routes) {
            std::string reason = "against the baseline: " + comparison_sentence(route);
            if (route.verdict() == Verdict::Fail) reason += ". " + changes_sentence(eval.changes);
            const Attributes finding{{"eval", std::to_string(eval.eval)},
                                     {"verdict", name_of(route.verdict())},
                                     {"reason", reason},
                                     {"baseline", baseline.path}};
            tables.insert(Event{Event::Kind::Baseline, route.route, encode_attributes(finding)});
        }
    }
    tables.commit();
}

}  // namespace isoprobe
