#include "engine/probe/sitting.h"

#include <thread>

#include "engine/base/text.h"
#include "engine/probe/local_runner.h"
#include "engine/probe/probe.h"
#include "engine/store/run_tables.h"

namespace isoprobe {
namespace {

using Clock = std::chrono::steady_clock;

struct Lane {
    Target target;
    std::optional<LocalRunner> runner;
    std::optional<RouteClient> client;
};

}  // namespace

struct Sitting::State {
    const Suite& suite;
    ProbeOptions options;
    RunOrigin origin;
    std::vector<int> routes;
    std::optional<RunWriter> writer;
    std::map<int, Lane> lanes;
    Transport transport;
    ProgressReport report;
    Clock::time_point start, next_report;

    void report_progress() {
        Progress progress{true, {}, std::chrono::duration<double>(Clock::now() - start).count()};
        for (auto& [route, lane] : lanes) {
            if (lane.runner) lane.runner->poll();
            if (lane.runner && !lane.runner->failure().empty()) lane.client->stop(lane.runner->failure());
            progress.routes.push_back(lane.client->progress());
        }
        report(progress);
        next_report = Clock::now() + std::chrono::milliseconds(100);
    }
};

Sitting::Sitting(const Suite& suite, ProbeOptions options, std::map<std::string, std::string> meta)
    : state_(new State{suite, std::move(options), {std::move(meta)}}) {
    State& state = *state_;
    require_unused(state.options.run_path);
    state.origin.meta["seed"] = std::to_string(state.options.seed);
    for (int index = 0; index < std::ssize(suite.routes); ++index) {
        const Route& route = suite.routes[index];
        if (route.fallback && !state.options.include_fallbacks) {
            state.origin.skipped_routes.push_back(index);
            continue;
        }
        state.routes.push_back(index);
        Lane& lane = state.lanes[index];
        lane.target = {route.url, read_key(route)};
        const std::string& program = state.options.runner_program;
        if (!route.local.empty())
            lane.runner.emplace(program.empty() ? beside_program("isoprobe-serve") : program, route);
    }
}

Sitting::~Sitting() = default;

bool Sitting::begin(const std::atomic<bool>& cancelled, const ProgressReport& report) {
    State& state = *state_;
    if (const auto& folder = state.options.suite_folder) {
        const CommandResult git =
            run_command({"git", "rev-parse", "--verify", "HEAD"}, *folder, "", cancelled);
        if (git.failure.empty()) state.origin.meta["git_commit"] = trim(git.output);
    }
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
        if (cancelled) return false;
        Progress progress;
        for (auto& [route, lane] : state.lanes) {
            if (!lane.runner) continue;
            lane.runner->poll();
            lane.target.url = lane.runner->url();
            if (lane.runner->starting())
                progress.routes.push_back(
                    {.name = state.suite.routes[route].name, .status = lane.runner->status()});
        }
        if (progress.routes.empty()) break;
        report(progress);
    }
    state.writer.emplace(state.options.run_path, state.suite, state.origin);
    std::vector<std::string> headers;
    if (!state.options.sampling_signature.empty())
        headers.push_back("X-Isoprobe-Sampling-Signature: " + state.options.sampling_signature);
    for (auto& [route, lane] : state.lanes) {
        if (lane.runner && !lane.runner->health().empty())
            writer().add(Event{Event::Kind::RunnerReady, route, lane.runner->health()});
        lane.client.emplace(state.suite.routes[route], route, lane.target, headers, state.options.seed,
                            state.transport, writer());
    }
    state.report = report;
    state.start = state.next_report = Clock::now();
    return true;
}

const std::vector<int>& Sitting::routes() const {
    return state_->routes;
}

RouteClient& Sitting::client(int route) {
    return *state_->lanes.at(route).client;
}

RunWriter& Sitting::writer() {
    return *state_->writer;
}

void Sitting::poll() {
    if (Clock::now() >= state_->next_report) state_->report_progress();
    for (const int route : routes()) client(route).pump();
    state_->transport.poll(std::chrono::milliseconds(20));
}

void Sitting::release(int route) {
    state_->lanes.at(route).runner.reset();
}

void Sitting::end(bool completed) {
    state_->report_progress();
    writer().add(Event{completed ? Event::Kind::RunFinished : Event::Kind::RunCancelled});
    writer().close();
}

}  // namespace isoprobe
