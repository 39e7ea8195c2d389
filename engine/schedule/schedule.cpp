#include "engine/schedule/schedule.h"

namespace isoprobe {

bool execute(Schedule& schedule, const Suite& suite, const ProbeOptions& options,
             const std::atomic<bool>& cancelled, const ProgressReport& report) {
    Prober prober(suite, options);
    if (!prober.begin(cancelled, report)) return false;
    schedule.begin(prober);
    bool ran_out = false;
    while (!cancelled && !ran_out) {
        ran_out = !schedule.advance(prober);
        if (!ran_out) prober.poll();
    }
    prober.end(schedule.end(ran_out));
    return true;
}

}  // namespace isoprobe
