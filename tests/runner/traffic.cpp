#include "tests/runner/traffic.h"

namespace isoprobe::testing {

std::vector<Recorder> run_jobs(runner::Scheduler& scheduler, const std::vector<Job>& jobs) {
    const auto recorders = std::make_shared<std::vector<Recorder>>();
    recorders->reserve(jobs.size());
    for (const Job& job : jobs) {
        scheduler.add(
            {job.prompt, job.rule, {recorders, &recorders->emplace_back(job.tokens)}, job.scored_from});
        for (int pass = 0; pass < job.passes_before_next; ++pass) scheduler.step();
    }
    while (!scheduler.idle()) scheduler.step();
    return *recorders;
}

}  // namespace isoprobe::testing
