#include "engine/probe/prober.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/probe/app/app_runner.h"
#include "engine/probe/consent.h"
#include "engine/probe/launched_engine.h"
#include "engine/probe/local_runner.h"
#include "engine/providers/protocol.h"
#include "engine/store/run_tables.h"
#include "engine/store/sequential_finding.h"

namespace isoprobe {

struct Prober::State {
    using Clock = std::chrono::steady_clock;
    struct Lane {
        Route route;  // with nothing hidden
        std::optional<KeySource> keys;
        std::vector<std::string> notes, unsent;
        std::unique_ptr<RouteServer> server;
        std::optional<RouteClient> client;
    };

    const Suite& suite;
    ProbeOptions options;
    RunOrigin origin;
    std::vector<int> routes;
    Secrets secrets;
    std::optional<RunWriter> writer;
    std::map<int, Lane> lanes;
    Transport transport;
    std::optional<AppRunner> apps;
    ProgressReport report;
    Clock::time_point start, next_report;

    void record(RunWriter::Record&& record) {
        if (writer) writer->add(std::move(record));
    }

    std::string folder() const { return options.suite_folder.value_or(""); }
    std::string ca_path(const Route& route) const {
        return route.ca_file.empty() ? "" : (std::filesystem::path(folder()) / route.ca_file).string();
    }

    void prepare(const Route& given, Lane& lane) {
        const Route& route = lane.route = with_hidden_values(given);
        secrets.add_written(route, suite);
        for (const Eval& eval : suite.evals) {
            // An app's requests bring their own parameters.
            if (!eval.app)
                std::ranges::copy(sending_notes(route, eval.sampling_for(route)),
                                  std::back_inserter(lane.notes));
            std::ranges::copy(unsendable_parameters(route, eval.sampling_for(route)),
                              std::back_inserter(lane.unsent));
        }
        if (!route.ca_file.empty()) require_readable(ca_path(route));
        require_price_under_cap(route, options.caps);
        lane.keys.emplace(route, folder(), secrets);
    }

    void start_server(Lane& lane) const {
        const Route& route = lane.route;
        if (route.launch) {
            lane.server = std::make_unique<LaunchedEngine>(route, *lane.keys->current(), folder());
        } else if (!route.local.empty()) {
            lane.server = std::make_unique<LocalRunner>(runner_program(options.runner_program), route);
        }
    }

    /// All are up before any request goes out, so that the routes run side by side.
    bool await_servers(const std::atomic<bool>& cancelled) try {
        for (; !cancelled; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
            Progress progress;
            for (auto& [route, lane] : lanes) {
                if (!lane.server) continue;
                lane.server->poll();
                if (lane.server->starting())
                    progress.routes.push_back(
                        {.name = suite.routes[route].name, .status = lane.server->status});
            }
            if (progress.routes.empty()) return true;
            report(progress);
        }
        return false;
    } catch (const InputError& error) {
        std::string message = error.what();  // it quotes a server's log
        secrets.hide_in(message);
        throw InputError(message);
    }

    RouteClient::Shared shared() {
        return {transport, std::bind_front(&State::record, this), *options.meter, secrets, options.seed};
    }

    Attributes attributes() const {
        return options.vantage.empty() ? Attributes() : Attributes{{vantage_attribute, options.vantage}};
    }

    void connect(int index, Lane& lane) {
        RouteClient::Target target{lane.route, index, *lane.keys, {}, lane.unsent, attributes()};
        target.route.ca_file = ca_path(target.route);
        if (!options.sampling_signature.empty())
            target.route.headers["X-Isoprobe-Sampling-Signature"] = options.sampling_signature;
        if (lane.server) {
            target.route.url = lane.server->url;
            if (!lane.server->health.empty())
                record(Event{Event::Kind::RunnerReady, index, lane.server->health});
            if (!lane.server->version.empty()) target.served["engine"] = lane.server->version;
        }
        for (const std::string& note : lane.notes) record(Event{Event::Kind::RouteNote, index, note});
        lane.client.emplace(std::move(target), shared());
    }

    void watch_servers() {
        for (auto& [route, lane] : lanes) {
            if (!lane.server) continue;
            lane.server->poll();
            if (!lane.server->failure.empty()) lane.client->stop(lane.server->failure);
        }
    }

    void report_progress() {
        Progress progress{true, {}, std::chrono::duration<double>(Clock::now() - start).count()};
        for (auto& [route, lane] : lanes) progress.routes.push_back(lane.client->progress());
        const auto has_price = [this](int route) { return price_of(suite.routes[route]).has_value(); };
        if (options.meter->cost() > 0 && std::ranges::all_of(routes, has_price))
            progress.cost = options.meter->cost();
        report(progress);
        next_report = Clock::now() + std::chrono::milliseconds(100);
    }
};

Prober::Prober(const Suite& suite, ProbeOptions options) : state_(new State{suite, std::move(options)}) {
    State& state = *state_;
    if (!state.options.meter) state.options.meter = std::make_shared<Meter>(state.options.caps);
    if (!state.options.resume) require_unused(state.options.run_path);
    state.origin.meta = state.options.meta;
    state.origin.baseline = state.options.baseline;
    state.origin.meta["seed"] = std::to_string(state.options.seed);
    if (state.options.shard) state.origin.meta["shard"] = state.options.shard->text();
    if (const std::optional<double> pause = state.options.sequential_pause)
        state.origin.meta[sequential_meta_key] = fmt::format("{}", *pause);
    std::vector<const Route*> probed;
    for (int index = 0; index < std::ssize(suite.routes); ++index) {
        const bool skipped = suite.routes[index].fallback && !state.options.include_fallbacks;
        (skipped ? state.origin.skipped_routes : state.routes).push_back(index);
        if (!skipped) probed.push_back(&suite.routes[index]);
    }
    require_consent(probed, state.options);
    require_consent_to_apps(suite, state.options);
    for (const int route : state.routes) state.prepare(suite.routes[route], state.lanes[route]);
    // Before any server starts, so that a second writer is refused at once.
    if (state.options.resume) state.writer.emplace(state.options.run_path);
    for (const int route : state.routes) state.start_server(state.lanes[route]);
}

Prober::~Prober() = default;

bool Prober::begin(const std::atomic<bool>& cancelled, const ProgressReport& report) {
    State& state = *state_;
    state.report = report;
    if (!state.await_servers(cancelled)) return false;
    if (state.options.resume) {
        record(Event{Event::Kind::RunResumed});
        record(declare_checks(state.suite, state.origin.skipped_routes, state.origin.baseline));
    } else if (!state.options.run_path.empty()) {
        if (const auto& folder = state.options.suite_folder) {
            const CommandResult git =
                run_command({"git", "rev-parse", "--verify", "HEAD"}, *folder, "", cancelled);
            if (git.failure.empty()) state.origin.meta["git_commit"] = trim(git.output);
        }
        state.writer.emplace(state.options.run_path, state.suite, state.origin);
    }
    for (auto& [route, lane] : state.lanes) state.connect(route, lane);
    if (std::ranges::any_of(state.suite.evals, [](const Eval& eval) { return eval.app.has_value(); }))
        state.apps.emplace(state.suite, state.folder(), state.shared(), state.attributes());
    state.start = state.next_report = State::Clock::now();
    state.watch_servers();
    return true;
}

const Secrets& Prober::secrets() const {
    return state_->secrets;
}

const std::vector<int>& Prober::routes() const {
    return state_->routes;
}

RouteClient& Prober::client(int route) {
    return *state_->lanes.at(route).client;
}

void Prober::ask(int route, Request request, RouteClient::Done done) {
    if (state_->apps && state_->suite.evals[request.slot.eval].app)
        return state_->apps->start(route, client(route), request, std::move(done));
    client(route).ask(std::move(request), std::move(done));
}

bool Prober::has_room(int route) const {
    return state_->lanes.at(route).client->has_room() &&
           (!state_->apps || state_->apps->under_way(route) < state_->suite.routes[route].concurrency);
}

int Prober::unanswered(int route) const {
    return state_->lanes.at(route).client->unanswered() + (state_->apps ? state_->apps->under_way(route) : 0);
}

bool Prober::is_waiting() const {
    return std::ranges::any_of(routes(), [this](int route) { return unanswered(route) > 0; });
}

void Prober::record(RunWriter::Record&& record) {
    state_->record(std::move(record));
}

void Prober::with_file_closed(const std::function<void()>& action) {
    state_->writer.value().close();
    state_->writer.reset();
    action();
    state_->writer.emplace(state_->options.run_path);
}

void Prober::poll() {
    if (State::Clock::now() >= state_->next_report) {
        state_->watch_servers();
        state_->report_progress();
    }
    if (state_->apps) state_->apps->advance();
    for (const int route : routes()) client(route).pump();
    // Nothing wakes this thread when an app ends.
    state_->transport.poll(std::chrono::milliseconds(state_->apps ? 5 : 20));
}

void Prober::release(int route) {
    // Another route may share a launched engine.
    if (!state_->suite.routes[route].launch) state_->lanes.at(route).server.reset();
}

void Prober::end(bool completed) {
    if (state_->apps) state_->apps->interrupt();
    state_->apps.reset();
    state_->report_progress();
    const bool capped = std::ranges::any_of(routes(), [this](int route) { return client(route).capped(); });
    record(Event{completed && !capped ? Event::Kind::RunFinished : Event::Kind::RunCancelled, std::nullopt,
                 capped ? state_->options.meter->binding_cap() : ""});
    if (state_->writer) state_->writer->close();
}

}  // namespace isoprobe
