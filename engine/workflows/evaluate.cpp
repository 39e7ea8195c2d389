#include "engine/workflows/evaluate.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/files.h"
#include "engine/schedule/fixed_schedule.h"
#include "engine/store/run.h"
#include "engine/workflows/judge_meanings.h"
#include "engine/workflows/rescore.h"

namespace isoprobe {

bool probe(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
           const ProgressReport& report) {
    require_holdable(suite);
    if (options.shard) require_divisible(suite, *options.shard);
    require_scorers_can_run(suite, options);
    // Replies are compared with those of every shard, so their meaning is judged once these are merged.
    const bool judges = !options.shard || options.shard->count == 1;
    if (judges) prepare_local_judges(suite, options, cancelled, report);
    ProbeOptions metered = options;  // so that a judge spends under the same caps
    if (!metered.meter) metered.meter = std::make_shared<Meter>(options.caps);
    FixedSchedule schedule(suite, metered, open_resumed_run(suite, metered));
    if (!execute(schedule, suite, metered, cancelled, report)) return false;
    if (options.resume || std::ranges::any_of(suite.evals, is_deferred, &Eval::scorer))
        score_new_replies(suite, metered, cancelled, report);
    if (judges) judge_stored_meanings(suite, Judges::OfTheSuite, metered, cancelled, report);
    return true;
}

std::string lab_suite_path() {
    return beside_program("../share/isoprobe/demo/isoprobe.yml");
}

}  // namespace isoprobe
