#pragma once

#include <atomic>
#include <thread>
#include <vector>

namespace isoprobe::kernels {

/// The number of CPUs that this process may run on.
int available_cpus();

/// Runs short bursts of tasks. The caller works too, and never waits for a worker that has not started
/// a task, so several runners can share few cores.
class ThreadPool {
public:
    explicit ThreadPool(int threads);
    ThreadPool(const ThreadPool&) = delete;
    ThreadPool& operator=(const ThreadPool&) = delete;
    ~ThreadPool();

    int threads() const { return static_cast<int>(workers_.size()) + 1; }

    /// Calls `task(i)` for each i below `count` and returns when all are done. Tasks must not throw.
    template <class Task>
    void run(int count, const Task& task) {
        dispatch(count, &task,
                 [](const void* erased, int index) { (*static_cast<const Task*>(erased))(index); });
    }

private:
    using Invoke = void (*)(const void*, int);
    void dispatch(int count, const void* task, Invoke invoke);
    void take_tasks();
    void serve();

    const void* task_ = nullptr;
    Invoke invoke_ = nullptr;
    int count_ = 0;
    alignas(64) std::atomic<int> unclaimed_ = 0;  // negative tells the workers to exit
    alignas(64) std::atomic<int> unfinished_ = 0;
    std::vector<std::thread> workers_;
};

}  // namespace isoprobe::kernels
