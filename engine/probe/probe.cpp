#include "engine/probe/probe.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "engine/base/digest.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/probe/backlog.h"
#include "engine/probe/rescore.h"
#include "engine/probe/sitting.h"
#include "engine/scoring/scorer.h"
#include "engine/store/earlier_sitting.h"
#include "engine/store/run.h"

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
void drain(Sitting& sitting, const std::atomic<bool>& cancelled,
           const std::function<void(int, RouteClient&)>& feed) {
    for (; !cancelled; sitting.poll()) {
        bool busy = false;
        for (const int route : sitting.routes()) {
            feed(route, sitting.client(route));
            busy = busy || sitting.client(route).unanswered() > 0;
        }
        if (!busy) return;
    }
}

/// A receipt says under what load a route was tested, so both are kept.
void note_changed_concurrency(const Suite& before, const Suite& now, Sitting& sitting) {
    for (const int route : sitting.routes()) {
        if (before.routes[route].concurrency == now.routes[route].concurrency) continue;
        for (const Suite* suite : {&before, &now})
            sitting.writer().add(Event{Event::Kind::RouteConcurrency, route,
                                       std::to_string(suite->routes[route].concurrency)});
    }
}

bool collect(const Suite& suite, ProbeOptions options, const std::atomic<bool>& cancelled,
             const ProgressReport& report) {
    std::shared_ptr<EarlierSitting> earlier = open_earlier_sitting(suite, options);
    Sitting sitting(suite, options);
    if (!sitting.begin(cancelled, report)) return false;
    if (earlier) note_changed_concurrency(earlier->suite(), suite, sitting);
    std::map<int, Backlog> backlogs;
    std::map<int, std::vector<Ask>> canaries;
    for (const int route : sitting.routes()) {
        const Backlog& backlog =
            backlogs.try_emplace(route, suite, route, options, earlier.get()).first->second;
        if (options.send_canaries) canaries[route] = backlog.canaries();
        sitting.client(route).progress().planned = backlog.size() + std::ssize(canaries[route]);
    }
    const std::vector<ReplyScorer> scorers(suite.evals.begin(), suite.evals.end());
    // Last, so that they never take a measurement's place under a cap; and alone, so that no load of ours
    // moves their replies.
    const auto finish = [&](int route, RouteClient& client) {
        if (client.unanswered() > 0) return;
        if (client.stopped() || canaries[route].empty()) return sitting.release(route);
        client.ask(std::move(canaries[route].back()), [](Observation&) {});
        canaries[route].pop_back();
    };
    std::set<int> unmeasured(sitting.routes().begin(), sitting.routes().end());
    drain(sitting, cancelled, [&](int route, RouteClient& client) {
        for (std::optional<Ask> ask; client.has_room() && (ask = backlogs.at(route).next());)
            client.ask(std::move(*ask), scoring(suite, scorers));
        if (client.unanswered() > 0) return;
        unmeasured.erase(route);
        // A runner serves one route, so it need not keep its memory until the others are done.
        if (!suite.routes[route].local.empty() && !options.caps.requests) finish(route, client);
    });
    drain(sitting, cancelled, finish);
    earlier.reset();  // while it is open, the run cannot become one plain file
    sitting.end(unmeasured.empty());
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
    if (std::ranges::any_of(suite.evals, [](const Eval& eval) { return is_deferred(eval.scorer); }))
        score_new_replies(suite, metered, cancelled, report);
    return true;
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
