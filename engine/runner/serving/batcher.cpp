#include "engine/runner/serving/batcher.h"

namespace isoprobe::runner {

Batcher::Batcher(kernels::Model& model, const SchedulerOptions& options)
    : scheduler_(model, options), thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Batcher::submit(Generation generation) {
    const std::lock_guard lock(mutex_);
    arrivals_.push_back(std::move(generation));
    arrived_.notify_one();
}

void Batcher::run(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
        {
            std::unique_lock lock(mutex_);
            arrived_.wait(lock, stop, [&] { return !arrivals_.empty() || !scheduler_.idle(); });
            for (Generation& generation : arrivals_) scheduler_.add(std::move(generation));
            arrivals_.clear();
        }
        scheduler_.step();
    }
}

}  // namespace isoprobe::runner
