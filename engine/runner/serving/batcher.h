#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/runner/serving/scheduler.h"

namespace isoprobe::runner {

/// Runs a scheduler on a thread of its own, for requests from any thread.
class Batcher {
public:
    Batcher(kernels::Model& model, const SchedulerOptions& options);

    void submit(Generation generation);
    /// Blocks for as long as the device works, and then returns its fault. Any later request fails at once.
    std::string await_failure();

private:
    void run(const std::stop_token& stop);

    Scheduler scheduler_;
    std::mutex mutex_;
    std::condition_variable_any arrived_;
    std::vector<Generation> arrivals_;
    std::string failure_;
    std::atomic<bool> has_failed_ = false;
    std::jthread thread_;
};

}  // namespace isoprobe::runner
