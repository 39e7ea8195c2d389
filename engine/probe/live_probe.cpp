#include "engine/probe/live_probe.h"

#include <condition_variable>
#include <thread>

#include "engine/base/error.h"
#include "engine/receipts/signed_probe.h"
#include "engine/store/run_reader.h"

namespace isoprobe {
namespace {

void follow(const std::stop_token& stop, const std::string& path,
            const std::function<void(Analysis)>& publish) try {
    using Clock = std::chrono::steady_clock;
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never_notified;
    RunReader reader(path);
    for (bool changed = true; !stop.stop_requested(); changed = reader.refresh()) {
        const auto start = Clock::now();
        if (changed) publish(analyse(reader.run(), Depth::Live));
        // A large run is analysed less often, so that watching it does not slow it.
        const auto pause =
            std::max<Clock::duration>(std::chrono::milliseconds(250), 4 * (Clock::now() - start));
        never_notified.wait_for(lock, stop, pause, [] { return false; });
    }
} catch (const InputError&) {
    // The run goes on without a live view; reading the file at its end reports the fault.
}

}  // namespace

bool probe_live(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
                const std::function<void(const Progress&)>& report,
                const std::function<void(Analysis)>& publish) {
    std::jthread follower;
    return probe_and_sign(suite, options, cancelled, [&](const Progress& progress) {
        if (progress.started && !follower.joinable())
            follower = std::jthread(follow, options.run_path, publish);
        report(progress);
    });
}

}  // namespace isoprobe
