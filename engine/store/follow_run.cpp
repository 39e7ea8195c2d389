#include "engine/store/follow_run.h"

#include <condition_variable>

#include "engine/base/error.h"
#include "engine/store/run_reader.h"

namespace isoprobe {
namespace {

void follow(const std::stop_token& stop, const std::string& path,
            const std::function<void(const Run&)>& publish) try {
    using Clock = std::chrono::steady_clock;
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never_notified;
    RunReader reader(path);
    for (bool changed = true; !stop.stop_requested(); changed = reader.refresh()) {
        const auto start = Clock::now();
        if (changed) publish(reader.run());
        // A large run is analysed less often, so that watching it does not slow it.
        const auto pause =
            std::max<Clock::duration>(std::chrono::milliseconds(250), 4 * (Clock::now() - start));
        never_notified.wait_for(lock, stop, pause, [] { return false; });
    }
} catch (const InputError&) {
    // The run goes on without a live view; reading the file at its end reports the fault.
}

}  // namespace

std::jthread follow_run(std::string path, std::function<void(const Run&)> publish) {
    return std::jthread(follow, std::move(path), std::move(publish));
}

}  // namespace isoprobe
