#include "engine/watch/watch.h"

#include <fmt/format.h>

#include <chrono>
#include <filesystem>
#include <thread>

#include "engine/analysis/changes/history.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/store/run_reader.h"
#include "engine/suite/suite_file.h"
#include "engine/watch/guard_server.h"
#include "engine/watch/light_watch.h"
#include "engine/watch/webhook.h"
#include "engine/workflows/signed_probe.h"

namespace isoprobe {
namespace {

using SteadyClock = std::chrono::steady_clock;
constexpr double usual_light_interval = 3600;
constexpr int fewest_light_rounds_kept = 64;  // the detector looks back so far

SteadyClock::time_point after_seconds(double seconds) {
    return SteadyClock::now() + std::chrono::milliseconds(std::llround(seconds * 1000));
}

void wait_until(SteadyClock::time_point time, const std::function<bool()>& stopped) {
    while (SteadyClock::now() < time && !stopped())
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

/// The suite as a complete test. Nothing is spent on one that could never satisfy the guard.
Suite load_test(const WatchOptions& options) {
    const std::string& path = options.probing.suite_path;
    Suite suite = load_suite(path);
    long long cases = 0;
    for (Eval& eval : suite.evals) {
        eval.rollouts = std::max(eval.rollouts, suite.determinism.min_rollouts);
        cases += std::ssize(eval.cases);
    }
    if (cases < suite.determinism.min_cases) {
        throw InputError({path},
                         fmt::format("it has {}, and a complete test takes {}", counted(cases, "case"),
                                     suite.determinism.min_cases),
                         "Add cases, or lower determinism.min_cases");
    }
    const std::int64_t needed = complete_test_requests(suite);
    if (const std::optional<int> cap = options.probing.caps.requests; cap && *cap < needed) {
        throw InputError({path},
                         fmt::format("a round takes {} requests, and --max-requests is {}", needed, *cap),
                         "Raise it, with room for retries, or use fewer cases or rollouts");
    }
    return suite;
}

/// Empty if the suite can be run as a complete test.
std::string why_no_test(const WatchOptions& options) try {
    load_test(options);
    return "";
} catch (const InputError& error) {
    return std::string("No full test follows an alarm: ") + error.what();
}

/// Only what `watch` wrote for this function. The receipts stay in the ledger.
void delete_old_rounds(const std::string& folder, const std::string& function, int keep) {
    std::multimap<std::int64_t, std::string> rounds;
    for (const std::string& path : run_files_in({folder})) {
        if (!path.ends_with(round_suffix)) continue;
        try {
            if (const RunLabel label = read_run_label(path); label.function == function)
                rounds.emplace(label.created_us, path);
        } catch (const InputError&) {
            // Whose it is cannot be told.
        }
    }
    for (std::error_code ignored; std::ssize(rounds) > keep; rounds.erase(rounds.begin()))
        std::filesystem::remove(rounds.begin()->second, ignored);
}

Trust trust_with_own_key(const WatchOptions& options) {
    Trust trust = find_trust(options.trust_files, options.probing.signing_key);
    trust.keys.push_back(find_signing_key(options.probing.signing_key).public_key());
    return trust;
}

class Watcher {
public:
    Watcher(const WatchOptions& options, const std::atomic<bool>& cancelled, const WatchListener& listener)
        : options_(options),
          cancelled_(cancelled),
          listener_(listener),
          status_(options.probing.suite_path, trust_with_own_key(options), options.routes) {
        if (!options.webhook.empty())
            webhook_.emplace(options.webhook, options.probing.suite_path, status_.ask());
    }

    GuardAnswer once() {
        try {
            options_.light ? light_round(true) : round(true);
        } catch (const std::exception&) {
            call_webhook();  // the last test may have gone stale meanwhile
            throw;
        }
        call_webhook();
        return status_.ask();
    }

    GuardAnswer light_loop() {
        const Suite suite = load_suite(options_.probing.suite_path);
        const GuardServer server(status_, options_.host, options_.port);
        listener_.log(fmt::format("Serving {}/guard and /metrics", server.url()));
        const std::jthread teller(std::bind_front(&Watcher::keep_webhook_told, this));
        const double every = options_.every_seconds.value_or(usual_light_interval);
        for (bool first = true; !cancelled_; first = false) {
            const auto due = after_seconds(every);
            light_round(first);
            // Only the guard needs a test that no alarm has asked for.
            const double max_age = suite.determinism.max_age_seconds;
            if (suite.determinism.required && !cancelled_ &&
                status_.ask().age.value_or(max_age) + 1.5 * every >= max_age)
                round(first);
            wait_until(due, [this] { return cancelled_.load(); });
        }
        return status_.ask();
    }

    GuardAnswer loop() {
        const Suite suite = load_test(options_);
        const double max_age = suite.determinism.max_age_seconds;
        const double every = options_.every_seconds.value_or(std::min(3600.0, max_age / 3));
        const GuardServer server(status_, options_.host, options_.port);
        listener_.log(fmt::format("Testing every {}, in {} requests. Serving {}/guard and /metrics",
                                  duration_in_words(every), complete_test_requests(suite), server.url()));
        if (every >= max_age)
            listener_.log("warning: --every is not under max_age, so each test goes stale before the next");
        const std::jthread teller(std::bind_front(&Watcher::keep_webhook_told, this));
        // A restart does not pay for a test that is not due.
        const GuardAnswer at_start = status_.ask();
        const bool is_fresh = at_start.test && at_start.uncovered.empty();
        auto due = after_seconds(is_fresh ? every - at_start.age.value_or(every) : 0);
        for (bool first = true;; first = false) {
            wait_until(due, [this] { return cancelled_.load(); });
            if (cancelled_) return status_.ask();
            due = after_seconds(every);
            round(first);
        }
    }

private:
    /// A verdict also changes between rounds: by age, by an acceptance, or by another run.
    void keep_webhook_told(const std::stop_token& stop) {
        while (webhook_ && !stop.stop_requested())
            wait_until(after_seconds(call_webhook() ? 0.5 : 15), [&] { return stop.stop_requested(); });
    }

    void light_round(bool first) {
        LightRound ended;
        try {
            ended = light_.round(cancelled_, listener_.progress);
            delete_old_rounds(light_.folder(), status_.ask().function,
                              std::max(options_.keep, fewest_light_rounds_kept));
        } catch (const std::exception& error) {
            if (cancelled_ && !options_.once) return;
            if (first) throw;
            ended.faults.emplace_back(error.what());
        }
        status_.counters.requests += ended.requests;
        ++status_.counters.rounds;
        status_.counters.failed_rounds += int{!ended.faults.empty()};
        listener_.light_round_ended(ended);
        if (ended.alarms.empty()) return;
        if (webhook_) webhook_->queue(ended.alarms);
        if (options_.once) call_webhook();
        const std::string obstacle = why_no_test(options_);
        obstacle.empty() ? round(false) : listener_.log("warning: " + obstacle);
    }

    /// False if a call failed.
    bool call_webhook() {
        const std::string failure = webhook_ ? webhook_->tell(status_.ask()) : "";
        if (failure.empty()) return true;
        ++status_.counters.webhook_failures;
        listener_.log("warning: the webhook failed, and will be called again: " + failure);
        return false;
    }

    struct Round {
        std::vector<Check> checks;
        std::string fault;  // why it was not recorded
    };

    Round test() {
        const Suite suite = load_test(options_);
        ProbeOptions probing = options_.probing;
        const std::string folder = std::filesystem::path(probing.suite_path).parent_path();
        probing.suite_folder = folder;
        probing.include_fallbacks = true;
        probing.run_path = std::filesystem::path(new_run_path(folder, suite)).replace_extension(round_suffix);
        Progress last;
        std::string fault;
        const auto report = [&](const Progress& progress) {
            if (progress.started && progress.unit == Progress().unit) last = progress;
            listener_.progress(progress);
        };
        if (!probe_and_sign(suite, probing, cancelled_, report, [&](const std::string& why) { fault = why; }))
            throw std::runtime_error("interrupted before any request was sent");
        for (const RouteProgress& route : last.routes) {
            status_.counters.requests += route.done;
            if (!route.stopped.empty() && !options_.once)
                listener_.log("warning: " + route.name + " was stopped: " + route.stopped);
        }
        listener_.log("The run is in " + probing.run_path);
        Round ended{analyse(RunReader(probing.run_path).run(), Depth::Live).checks(), fault};
        // A run that the ledger lacks must stay until the next test has entered it.
        if (fault.empty()) delete_old_rounds(runs_folder(folder), suite.function, options_.keep);
        return ended;
    }

    void round(bool first) {
        Round ended;
        try {
            ended = test();
        } catch (const std::exception& error) {
            if (cancelled_ && !options_.once) return;
            if (first) throw;
            ended.fault = error.what();
        }
        const std::string& fault = ended.fault;
        ++status_.counters.rounds;
        status_.counters.failed_rounds += int{!fault.empty()};
        status_.end_round(ended.checks,
                          fault.empty() ? "" : "the last round failed (" + printable(fault, 400) + ")");
        if (!fault.empty()) listener_.log("warning: " + fault);
        listener_.round_ended(status_.ask());
    }

    const WatchOptions& options_;
    const std::atomic<bool>& cancelled_;
    const WatchListener& listener_;
    WatchStatus status_;
    std::optional<Webhook> webhook_;
    LightWatch light_{options_};
};

}  // namespace

GuardAnswer watch(const WatchOptions& options, const std::atomic<bool>& cancelled,
                  const WatchListener& listener) {
    Watcher watcher(options, cancelled, listener);
    if (options.once) return watcher.once();
    return options.light ? watcher.light_loop() : watcher.loop();
}

std::string light_watch_cost(const WatchOptions& options) {
    const std::string rounds =
        LightWatch(options).yearly_cost(options.every_seconds.value_or(usual_light_interval));
    if (const std::string obstacle = why_no_test(options); !obstacle.empty()) return rounds + " " + obstacle;
    const Suite suite = load_test(options);
    return fmt::format(
        "{} Each alarm adds a full test of {} requests{}.", rounds, complete_test_requests(suite),
        suite.determinism.required && !options.once
            ? ", and the guard needs one every " + duration_in_words(suite.determinism.max_age_seconds)
            : "");
}

}  // namespace isoprobe
