#include "engine/runner/serving/batcher.h"

namespace isoprobe::runner {

Batcher::Batcher(kernels::Model& model, const SchedulerOptions& options)
    : scheduler_(model, options), thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Batcher::submit(Generation generation) {
    const std::lock_guard lock(mutex_);
    if (!failure_.empty()) return generation.sink->fail(failure_);
    arrivals_.push_back(std::move(generation));
    arrived_.notify_one();
}

std::string Batcher::await_failure() {
    has_failed_.wait(false);
    return failure_;
}

void Batcher::run(const std::stop_token& stop) try {
    while (!stop.stop_requested()) {
        {
            std::unique_lock lock(mutex_);
            arrived_.wait(lock, stop, [&] { return !arrivals_.empty() || !scheduler_.idle(); });
            for (Generation& generation : arrivals_) scheduler_.add(std::move(generation));
            arrivals_.clear();
        }
        scheduler_.step();
    }
} catch (const kernels::DeviceFailure& failure) {
    const std::lock_guard lock(mutex_);
    failure_ = failure.what();
    for (const Generation& generation : arrivals_) generation.sink->fail(failure_);
    has_failed_ = true;
    has_failed_.notify_all();
}

}  // namespace isoprobe::runner
