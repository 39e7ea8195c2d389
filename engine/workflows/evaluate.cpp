#include "engine/workflows/evaluate.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/files.h"
#include "engine/schedule/fixed_schedule.h"
#include "engine/store/run.h"
#include "engine/workflows/rescore.h"

namespace isoprobe {

bool probe(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
           const ProgressReport& report) {
    require_holdable(suite);
    if (options.shard) require_divisible(suite, *options.shard);
    require_scorers_can_run(suite, options);
    ProbeOptions metered = options;  // so that a judge spends under the same caps
    if (!metered.meter) metered.meter = std::make_shared<Meter>(options.caps);
    FixedSchedule schedule(suite, metered, open_resumed_run(suite, metered));
    if (!execute(schedule, suite, metered, cancelled, report)) return false;
    if (options.resume || std::ranges::any_of(suite.evals, is_deferred, &Eval::scorer))
        score_new_replies(suite, metered, cancelled, report);
    return true;
}

std::string lab_suite_path() {
    return beside_program("../share/isoprobe/demo/isoprobe.yml");
}

}  // namespace isoprobe
