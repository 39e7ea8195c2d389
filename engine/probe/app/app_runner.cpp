#include "engine/probe/app/app_runner.h"

#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/scoring/flaw.h"
#include "engine/suite/app_settings.h"

namespace isoprobe {
namespace {

/// If so many episodes fail before any call from the very start, the program cannot run at all.
constexpr int most_false_starts = 8;
constexpr std::size_t most_route_notes = 5;

}  // namespace

AppRunner::AppRunner(const Suite& suite, const std::string& folder, const RouteClient::Shared& shared,
                     Attributes attributes)
    : suite_(suite),
      shared_(shared),
      attributes_(std::move(attributes)),
      launcher_(suite, folder, shared.secrets),
      proxy_([&transport = shared.transport] { transport.wake(); }) {}

AppRunner::~AppRunner() {
    // The proxy's threads wait for as long as their episodes are open.
    for (const auto& [token, running] : running_) proxy_.close_episode(token);
}

void AppRunner::note(int route, const std::string& text) {
    std::set<std::string>& notes = tallies_[route].notes;
    if (notes.size() < most_route_notes && notes.insert(text).second)
        shared_.record(Event{Event::Kind::RouteNote, route, text});
}

void AppRunner::start(int route, RouteClient& client, const Request& request, RouteClient::Done done) {
    const Slot& slot = request.slot;
    const Eval& eval = suite_.evals[slot.eval];
    const std::string token = proxy_.open_episode();
    auto episode = std::make_unique<AppEpisode>(
        AppEpisode::Setting{eval, client, shared_.secrets, overridden_parameters(suite_, eval),
                            std::bind_front(&AppRunner::note, this, route)},
        Observation{.eval = slot.eval,
                    .route = route,
                    .case_index = slot.case_index,
                    .rollout = slot.rollout,
                    .attempt = request.earlier_attempts + 1,
                    .attributes = attributes_},
        launcher_.start(eval.app.value_or(App()), eval.cases[slot.case_index], proxy_.address_of(token)));
    RouteTally& tally = tallies_[route];
    ++tally.under_way;
    running_.emplace(token, Running{route, tally.started++, client, std::move(done), std::move(episode)});
}

int AppRunner::under_way(int route) const {
    const auto tally = tallies_.find(route);
    return tally == tallies_.end() ? 0 : tally->second.under_way;
}

void AppRunner::advance() {
    for (std::shared_ptr<ProxiedCall>& call : proxy_.take_calls()) {
        if (const auto found = running_.find(call->episode); found != running_.end())
            found->second.episode->receive(std::move(call));
    }
    for (auto each = running_.begin(); each != running_.end();) {
        const bool is_over = each->second.episode->advance();
        if (is_over) conclude(each->first, each->second);
        each = is_over ? running_.erase(each) : std::next(each);
    }
}

void AppRunner::interrupt() {
    for (auto& [token, running] : running_) {
        running.episode->abandon("the run was interrupted");
        conclude(token, running);
    }
    running_.clear();
}

void AppRunner::conclude(const std::string& token, Running& running) {
    proxy_.close_episode(token);
    RouteTally& tally = tallies_[running.route];
    --tally.under_way;
    const bool has_called = running.episode->has_called();
    Observation seen = std::move(*running.episode).finish();
    const bool is_false_start = !has_called && flaw_of("", seen.reply.finish_reason) == Flaw::AppFailed;
    if (is_false_start && running.number < most_false_starts && ++tally.false_starts == most_false_starts)
        running.client.stop(fmt::format("its first {} episodes failed before any call to the model: {}",
                                        most_false_starts, app_failure_in_words(seen.error)));
    running.done(seen);
    // Like a request that was never sent, one that was ended before it did anything leaves no trace.
    if (seen.status == Status::Error && seen.turns.empty() && seen.reply.finish_reason.empty()) return;
    ++running.client.progress().done;
    shared_.record(std::move(seen));
}

}  // namespace isoprobe
