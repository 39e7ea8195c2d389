#include "engine/workflows/evaluate.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/probe/prober.h"
#include "engine/schedule/backlog.h"
#include "engine/scoring/scorer.h"
#include "engine/store/resumed_run.h"
#include "engine/store/run.h"
#include "engine/workflows/rescore.h"

namespace isoprobe {
namespace {

/// Scores a reply as it comes, unless that takes a command or a judge.
RouteClient::Done scoring(const Suite& suite, const std::vector<ReplyScorer>& scorers) {
    return [&suite, &scorers](Observation& seen) {
        const Eval& eval = suite.evals[seen.eval];
        if (seen.status != Status::Error && eval.is_scored() && !is_deferred(eval.scorer))
            seen.score = scorers[seen.eval](scored_text(seen.reply.text, seen.reply.tool_calls),
                                            eval.cases[seen.case_index], seen.reply.finish_reason);
    };
}

/// Polls until `feed` has left every route with nothing to wait for, or it is cancelled.
void drain(Prober& prober, const std::atomic<bool>& cancelled,
           const std::function<void(int, RouteClient&)>& feed) {
    for (; !cancelled; prober.poll()) {
        bool busy = false;
        for (const int route : prober.routes()) {
            feed(route, prober.client(route));
            busy = busy || prober.client(route).unanswered() > 0;
        }
        if (!busy) return;
    }
}

/// A receipt says under what load a route was tested, so both are kept.
void note_changed_concurrency(const Suite& before, const Suite& now, Prober& prober) {
    for (const int route : prober.routes()) {
        if (before.routes[route].concurrency == now.routes[route].concurrency) continue;
        for (const Suite* suite : {&before, &now})
            prober.writer().add(Event{Event::Kind::RouteConcurrency, route,
                                      std::to_string(suite->routes[route].concurrency)});
    }
}

bool collect(const Suite& suite, ProbeOptions options, const std::atomic<bool>& cancelled,
             const ProgressReport& report) {
    std::shared_ptr<ResumedRun> earlier = open_resumed_run(suite, options);
    Prober prober(suite, options);
    if (!prober.begin(cancelled, report)) return false;
    if (earlier) note_changed_concurrency(earlier->suite(), suite, prober);
    std::map<int, Backlog> backlogs;
    std::map<int, std::vector<Request>> canaries;
    for (const int route : prober.routes()) {
        const Backlog& backlog =
            backlogs.try_emplace(route, suite, route, options, earlier.get()).first->second;
        if (options.send_canaries) canaries[route] = backlog.canaries();
        prober.client(route).progress().planned = backlog.size() + std::ssize(canaries[route]);
    }
    const std::vector<ReplyScorer> scorers(suite.evals.begin(), suite.evals.end());
    // Last, so that they never take a measurement's place under a cap; and alone, so that no load of ours
    // moves their replies.
    const auto finish = [&](int route, RouteClient& client) {
        if (client.unanswered() > 0) return;
        if (client.stopped() || canaries[route].empty()) return prober.release(route);
        client.ask(std::move(canaries[route].back()), [](Observation&) {});
        canaries[route].pop_back();
    };
    std::set<int> unmeasured(prober.routes().begin(), prober.routes().end());
    drain(prober, cancelled, [&](int route, RouteClient& client) {
        for (std::optional<Request> ask; client.has_room() && (ask = backlogs.at(route).next());)
            client.ask(std::move(*ask), scoring(suite, scorers));
        if (client.unanswered() > 0) return;
        unmeasured.erase(route);
        // A runner serves one route, so it need not keep its memory until the others are done.
        if (!suite.routes[route].local.empty() && !options.caps.requests) finish(route, client);
    });
    drain(prober, cancelled, finish);
    earlier.reset();  // while it is open, the run cannot become one plain file
    prober.end(unmeasured.empty());
    return true;
}

}  // namespace

bool probe(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
           const ProgressReport& report) {
    require_holdable(suite);
    if (options.shard) require_divisible(suite, *options.shard);
    require_scorers_can_run(suite, options);
    ProbeOptions metered = options;  // so that a judge spends under the same caps
    if (!metered.meter) metered.meter = std::make_shared<Meter>(options.caps);
    if (!collect(suite, metered, cancelled, report)) return false;
    if (options.resume || std::ranges::any_of(suite.evals, is_deferred, &Eval::scorer))
        score_new_replies(suite, metered, cancelled, report);
    return true;
}

std::string lab_suite_path() {
    return beside_program("../share/isoprobe/demo/isoprobe.yml");
}

}  // namespace isoprobe
