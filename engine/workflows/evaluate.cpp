#include "engine/workflows/evaluate.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/schedule/fixed_schedule.h"
#include "engine/schedule/sequential_schedule.h"
#include "engine/store/run.h"
#include "engine/workflows/judge_meanings.h"
#include "engine/workflows/rescore.h"

namespace isoprobe {

void require_sequential(const Suite& suite, const ProbeOptions& options) {
    if (options.shard) throw InputError("a sequential run cannot be split into shards. Leave out --shard.");
    for (const Eval& eval : suite.evals) {
        if (eval.baseline.empty() && !eval.baseline_file.empty())
            throw InputError({eval.baseline_file},
                             "the sequential gate needs this baseline file, which is missing",
                             "Restore it, or write it with `isoprobe calibrate RUN --write SUITE`");
        if (eval.baseline.empty())
            throw InputError(
                "the sequential gate needs a baseline, and the eval " + in_quotes(eval.name) +
                " has none. Write one with `isoprobe calibrate RUN --write SUITE`, or name one with "
                "--baseline.");
    }
}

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
    const auto grade = [&](const ProgressReport& shown) {
        if (options.resume || std::ranges::any_of(suite.evals, is_deferred, &Eval::scorer))
            score_new_replies(suite, metered, cancelled, shown);
        if (judges) judge_stored_meanings(suite, Judges::OfTheSuite, metered, cancelled, shown);
    };
    std::shared_ptr<ResumedRun> earlier = open_resumed_run(suite, metered);
    if (metered.sequential_pause) {
        earlier.reset();  // the schedule reads the file itself
        require_sequential(suite, metered);
        SequentialSchedule schedule(suite, metered, [&] { grade([](const Progress&) {}); });
        return execute(schedule, suite, metered, cancelled, report);
    }
    FixedSchedule schedule(suite, metered, std::move(earlier));
    if (!execute(schedule, suite, metered, cancelled, report)) return false;
    grade(report);
    return true;
}

std::string lab_suite_path() {
    return beside_program("../share/isoprobe/demo/isoprobe.yml");
}

}  // namespace isoprobe
