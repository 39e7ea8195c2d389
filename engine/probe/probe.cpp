#include "engine/probe/probe.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <list>
#include <thread>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/probe/local_runner.h"
#include "engine/probe/rescore.h"
#include "engine/probe/route_prober.h"
#include "engine/store/run.h"
#include "engine/store/run_tables.h"

namespace isoprobe {
namespace {

using Clock = std::chrono::steady_clock;
using Report = std::function<void(const Progress&)>;
constexpr std::chrono::milliseconds report_interval(100);

struct Lane {
    int route;
    Target target;
    std::optional<LocalRunner> runner;
    std::optional<RouteProber> prober;
};

RunOrigin origin_of(const ProbeOptions& options, const std::atomic<bool>& cancelled) {
    RunOrigin origin{{{"seed", std::to_string(options.seed)}}, {}};
    if (!options.suite_folder) return origin;
    const CommandResult git =
        run_command({"git", "rev-parse", "--verify", "HEAD"}, *options.suite_folder, "", cancelled);
    if (git.failure.empty()) origin.meta["git_commit"] = trim(git.output);
    return origin;
}

/// All are up before any request goes out, so that the routes run side by side.
bool await_runners(const Suite& suite, std::list<Lane>& lanes, const std::atomic<bool>& cancelled,
                   const Report& report) {
    for (; !cancelled; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
        Progress progress;
        for (Lane& lane : lanes) {
            if (!lane.runner) continue;
            lane.runner->poll();
            lane.target.url = lane.runner->url();
            if (lane.runner->starting())
                progress.routes.push_back(
                    {.name = suite.routes[lane.route].name, .status = lane.runner->status()});
        }
        if (progress.routes.empty()) return true;
        report(progress);
    }
    return false;
}

/// Notices crashed runners, and ends those whose work is done.
void watch_runners(std::list<Lane>& lanes) {
    for (Lane& lane : lanes) {
        if (!lane.runner) continue;
        lane.runner->poll();
        if (!lane.runner->failure().empty()) lane.prober->stop(lane.runner->failure());
        if (lane.prober->finished()) lane.runner.reset();
    }
}

/// True if every route ran to its end.
bool drive(std::list<Lane>& lanes, Transport& transport, const std::atomic<bool>& cancelled,
           const Report& report) {
    const auto start = Clock::now();
    for (auto next_report = start;; transport.poll(std::chrono::milliseconds(20))) {
        const bool finished =
            std::ranges::all_of(lanes, [](const Lane& lane) { return lane.prober->finished(); });
        if (finished || Clock::now() >= next_report) {
            watch_runners(lanes);
            Progress progress{true, {}, std::chrono::duration<double>(Clock::now() - start).count()};
            for (const Lane& lane : lanes) progress.routes.push_back(lane.prober->progress());
            report(progress);
            next_report = Clock::now() + report_interval;
        }
        if (finished || cancelled) return finished;
        for (Lane& lane : lanes) lane.prober->pump();
    }
}

bool collect(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
             const Report& report) {
    std::list<Lane> lanes;
    RunOrigin origin = origin_of(options, cancelled);
    for (int index = 0; index < std::ssize(suite.routes); ++index) {
        const Route& route = suite.routes[index];
        if (route.fallback && !options.include_fallbacks) {
            origin.skipped_routes.push_back(index);
            continue;
        }
        Lane& lane = lanes.emplace_back();
        lane.route = index;
        lane.target = {route.url, read_key(route)};
        if (!route.local.empty())
            lane.runner.emplace(
                options.runner_program.empty() ? beside_program("isoprobe-serve") : options.runner_program,
                route);
    }
    if (!await_runners(suite, lanes, cancelled, report)) return false;

    RunWriter writer(options.run_path, suite, origin);
    Transport transport;
    for (Lane& lane : lanes) {
        if (lane.runner && !lane.runner->health().empty())
            writer.add(Event{Event::Kind::RunnerReady, lane.route, lane.runner->health()});
        lane.prober.emplace(suite, lane.route, lane.target, options.seed, transport, writer);
    }
    writer.add(Event{drive(lanes, transport, cancelled, report) ? Event::Kind::RunFinished
                                                                : Event::Kind::RunCancelled});
    writer.close();
    return true;
}

}  // namespace

bool probe(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
           const Report& report) {
    require_holdable(suite);
    require_unused(options.run_path);
    require_scorers_can_run(suite, options);
    if (!collect(suite, options, cancelled, report)) return false;
    if (std::ranges::any_of(suite.evals, [](const Eval& eval) { return is_deferred(eval.scorer); }))
        score_run(suite, options, true, cancelled, report);
    return true;
}

std::string read_key(const Route& route) {
    if (route.key_env.empty()) return "";
    std::string key(trim(environment(route.key_env)));
    if (key.empty()) {
        throw InputError(fmt::format(
            "route {} takes its key from the variable {}, which is not set. Export it, or remove key_env.",
            route.name, route.key_env));
    }
    if (printable(key, key.size()) != key)
        throw InputError(fmt::format("the variable {} holds a control character. Set it to the key alone.",
                                     route.key_env));
    return key;
}

std::string runs_folder(const std::string& folder) {
    return std::filesystem::path(folder) / ".isoprobe" / "runs";
}

std::string new_run_path(const std::string& folder, const Suite& suite) {
    std::string name = suite.function.substr(0, 60);
    std::ranges::replace_if(
        name, [](unsigned char letter) { return letter > 127 || std::isalnum(letter) == 0; }, '-');
    return fmt::format("{}/{}-{}-{}.isoprobe", runs_folder(folder), name,
                       format_time(now_microseconds(), "%Y%m%dT%H%M%SZ"), random_hex(2));
}

std::string lab_suite_path() {
    return beside_program("../share/isoprobe/demo/isoprobe.yml");
}

}  // namespace isoprobe
