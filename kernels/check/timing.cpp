#include "kernels/check/timing.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace isoprobe::kernels {

std::vector<Timing> time_in_turn(const std::vector<TimedJob>& jobs, int repeats, WarmUp warm_up) {
    using Clock = std::chrono::steady_clock;
    std::vector<std::vector<double>> samples(jobs.size());
    for (int repeat = 0; repeat < repeats; ++repeat) {
        for (std::size_t job = 0; job < jobs.size(); ++job) {
            // The previous job's threads spin for a while, OpenBLAS's the longest; let them sleep.
            if (warm_up != WarmUp::WithoutRest)
                std::this_thread::sleep_for(std::chrono::milliseconds(warm_up == WarmUp::None ? 20 : 120));
            if (warm_up != WarmUp::None) jobs[job]();
            const auto start = Clock::now();
            jobs[job]();
            samples[job].push_back(std::chrono::duration<double>(Clock::now() - start).count());
        }
    }
    std::vector<Timing> timings;
    for (std::vector<double>& seconds : samples) {
        std::ranges::sort(seconds);
        timings.push_back({seconds.front(), seconds[seconds.size() / 2], seconds.back()});
    }
    return timings;
}

}  // namespace isoprobe::kernels
