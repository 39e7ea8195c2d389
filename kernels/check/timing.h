#pragma once

#include <functional>
#include <vector>

namespace isoprobe::kernels {

using TimedJob = std::function<void()>;

/// Seconds.
struct Timing {
    double shortest;
    double median;
    double longest;
};

/// `WithoutRest` is for a GPU, which slows its clock while it waits.
enum class WarmUp { BeforeEachTiming, WithoutRest, None };

/// The jobs take turns, so that a slow spell of the machine hits them all.
std::vector<Timing> time_in_turn(const std::vector<TimedJob>& jobs, int repeats,
                                 WarmUp warm_up = WarmUp::BeforeEachTiming);

}  // namespace isoprobe::kernels
