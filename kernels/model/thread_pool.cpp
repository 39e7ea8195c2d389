#include "kernels/model/thread_pool.h"

#include <sched.h>

#include <chrono>

namespace isoprobe::kernels {
namespace {

/// Kernels follow each other within microseconds, far sooner than a sleeping thread wakes. So poll
/// first, giving way to any other thread that wants the core, and sleep only after that.
template <class Ready>
void await(const std::atomic<int>& value, Ready ready) {
    const auto give_up = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
    for (int polls = 1;; ++polls) {
        const int seen = value.load(std::memory_order_acquire);
        if (ready(seen)) return;
        if (polls % 4096 != 0) continue;
        if (std::chrono::steady_clock::now() < give_up) {
            std::this_thread::yield();
        } else {
            value.wait(seen);
        }
    }
}

}  // namespace

int available_cpus() {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

ThreadPool::ThreadPool(int threads) {
    for (int i = 1; i < threads; ++i) workers_.emplace_back([this] { serve(); });
}

ThreadPool::~ThreadPool() {
    unclaimed_ = -1;
    unclaimed_.notify_all();
    for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::dispatch(int count, const void* task, Invoke invoke) {
    if (count <= 1 || workers_.empty()) {
        for (int index = 0; index < count; ++index) invoke(task, index);
        return;
    }
    task_ = task;
    invoke_ = invoke;
    count_ = count;
    unfinished_ = count;
    unclaimed_ = count;
    unclaimed_.notify_all();
    take_tasks();
    await(unfinished_, [](int left) { return left == 0; });
}

void ThreadPool::take_tasks() {
    for (int left = unclaimed_; left > 0; left = unclaimed_) {
        if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
        // The burst cannot end while this task is unfinished, so its fields are safe to read now.
        invoke_(task_, count_ - left);
        if (--unfinished_ == 0) unfinished_.notify_one();
    }
}

void ThreadPool::serve() {
    while (unclaimed_ >= 0) {
        take_tasks();
        await(unclaimed_, [](int left) { return left != 0; });
    }
}

}  // namespace isoprobe::kernels
