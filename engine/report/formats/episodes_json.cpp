#include "engine/report/formats/episodes_json.h"

#include "engine/base/json_values.h"
#include "engine/scoring/flaw.h"

namespace isoprobe {

OrderedJson episodes_json(const std::optional<EpisodeSummary>& summary) {
    if (!summary) return nullptr;
    const auto failures = [&](const char* reason) {
        return summary->failures.contains(reason) ? summary->failures.at(reason) : 0;
    };
    return {{"turns", or_null(summary->turns)},
            {"first_fork", summary->first_fork},
            {"median_fork", or_null(summary->median_fork)},
            {"cases_compared", summary->cases_compared},
            {"model_forks", summary->model_forks},
            {"app_forks", summary->app_forks},
            {"still_identical", summary->still_identical},
            {"crashed", failures(app_failure::crash)},
            {"timed_out", failures(app_failure::timeout)},
            {"over_max_turns", failures(app_failure::max_turns)},
            {"failure", or_null(summary->failure_example)},
            {"without_turns", summary->without_turns}};
}

OrderedJson episodes_json(const Eval& eval, const EvalResult& result) {
    OrderedJson json = episodes_json(result.episodes);
    if (json.is_null()) return json;
    OrderedJson& forks = json["forks"] = OrderedJson::array();
    for (std::size_t index = 0; index < result.cases.size(); ++index) {
        if (const std::optional<FirstFork>& fork = result.cases[index].fork)
            forks.push_back({{"case", eval.cases[index].name},
                             {"turn", fork->turn},
                             {"by", fork->is_models ? "model" : "app-input"}});
    }
    return json;
}

}  // namespace isoprobe
