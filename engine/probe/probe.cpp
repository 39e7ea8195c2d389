#include "engine/probe/probe.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <list>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/probe/canaries.h"
#include "engine/probe/plan.h"
#include "engine/probe/rescore.h"
#include "engine/probe/sitting.h"
#include "engine/scoring/scorer.h"
#include "engine/store/run.h"
#include "engine/store/run_tables.h"

namespace isoprobe {
namespace {

/// Feeds one route its plan, and then the canaries.
struct Feed {
    int route;
    Plan plan;
    std::vector<Ask> canaries;
    bool asked_all = false;
};

void top_up(const Suite& suite, const std::vector<ReplyScorer>& scorers, RouteClient& client, Feed& feed) {
    while (client.has_room()) {
        const std::optional<Job> job = feed.plan.next();
        if (!job) break;
        const Eval& eval = suite.evals[job->eval];
        const Case& each = eval.cases[job->case_index];
        client.ask({{job->eval, job->case_index, job->rollout},
                    each.messages,
                    eval.sampling_for(suite.routes[feed.route])},
                   [&eval, &each, &scorers](Observation& seen) {
                       if (seen.status != Status::Error && eval.is_scored() && !is_deferred(eval.scorer))
                           seen.score = scorers[seen.eval](seen.reply.text, each);
                   });
    }
    // Each goes alone, so that no load of ours moves its reply.
    if (client.unanswered() > 0) return;
    feed.asked_all = client.stopped() || feed.canaries.empty();
    if (feed.asked_all) return;
    client.ask(std::move(feed.canaries.back()), [](Observation&) {});
    feed.canaries.pop_back();
}

bool collect(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
             const ProgressReport& report) {
    Sitting sitting(suite, options);
    if (!sitting.begin(cancelled, report)) return false;
    const std::vector<ReplyScorer> scorers(suite.evals.begin(), suite.evals.end());
    std::list<Feed> feeds;
    for (const int route : sitting.routes()) {
        const Feed& feed = feeds.emplace_back(
            Feed{route, {suite, options.seed}, options.send_canaries ? canary_asks() : std::vector<Ask>()});
        sitting.client(route).progress().planned = feed.plan.size() + std::ssize(feed.canaries);
    }
    for (; !cancelled; sitting.poll()) {
        for (Feed& feed : feeds) {
            top_up(suite, scorers, sitting.client(feed.route), feed);
            if (feed.asked_all) sitting.release(feed.route);
        }
        feeds.remove_if([](const Feed& feed) { return feed.asked_all; });
        if (feeds.empty()) break;
    }
    sitting.end(feeds.empty());
    return true;
}

}  // namespace

bool probe(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
           const ProgressReport& report) {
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
