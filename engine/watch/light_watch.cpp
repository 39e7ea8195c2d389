#include "engine/watch/light_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "engine/analysis/changes/history.h"
#include "engine/analysis/over_time/change_finder.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/store/run_reader.h"
#include "engine/suite/suite_file.h"
#include "engine/workflows/estimate.h"
#include "engine/workflows/evaluate.h"

namespace isoprobe {
namespace {

/// Each leaves the first token open, so that a small change of the model moves it.
constexpr std::array light_prompts{"Pick a number from 1 to 100.",
                                   "Name a colour.",
                                   "Heads or tails?",
                                   "Say any word.",
                                   "x",
                                   "Name an animal.",
                                   "Pick a letter.",
                                   "Continue: 3, 1,"};
/// The first round asks so often that the second has something to be held to.
constexpr int rollouts_of_first_round = 6;

/// Empty if the route gave a reply.
std::string why_silent(const Run& run, int route) {
    const std::vector<Outcome>& outcomes = run.grids[0][route].cells;
    if (std::ranges::any_of(outcomes, [&](const Outcome& each) {
            return each.ok() && (each.logprobs != 0 || !run.texts[each.text].empty());
        }))
        return "";
    if (std::ranges::any_of(outcomes, &Outcome::ok)) return "it sends no text within its max_tokens";
    const auto failed = std::ranges::find_if(outcomes, [](const Outcome& each) { return each.error != 0; });
    return failed != outcomes.end() ? run.texts[failed->error] : "it was not asked";
}

bool has_earlier_replies(const std::string& folder, const std::string& function) {
    return std::filesystem::is_directory(folder) &&
           std::ranges::any_of(run_files_in({folder}), [&](const std::string& path) {
               return !read_changes({path}, function).over_time.routes.empty();
           });
}

}  // namespace

std::string LightWatch::folder() const {
    return runs_folder(std::filesystem::path(options_.probing.suite_path).parent_path()) + "/" + light_folder;
}

Suite LightWatch::light_suite() const {
    Suite suite = load_suite(options_.probing.suite_path);
    Eval eval{.name = light_eval, .rollouts = 1};
    for (const char* prompt : light_prompts) eval.cases.push_back({prompt, {{"user", prompt}}});
    suite.evals = {eval};
    suite.determinism = {};
    if (!options_.routes.empty())
        std::erase_if(suite.routes, [this](const Route& route) {
            return std::ranges::count(options_.routes, route.name) == 0;
        });
    if (suite.routes.empty()) throw InputError("--routes names no route of the suite.");
    std::erase_if(suite.routes, std::mem_fn(&Route::is_plain_http));
    if (suite.routes.empty())
        throw InputError(
            "a light round asks a model for one token, and a route with `api: http` takes only rows. Leave "
            "out --light.");
    for (Route& route : suite.routes) {
        route.sampling =
            route.sampling.with({{{"temperature", "0"}, {"max_tokens", "1"}, {"logprobs", "5"}}});
        if (concessions_.contains(route.name))
            route.sampling = route.sampling.with(concessions_.at(route.name));
    }
    return suite;
}

bool LightWatch::give_way(const std::string& route, const std::string& refusal) {
    struct Concession {
        const char *word, *parameter, *value;
    };
    for (const auto& [word, parameter, value] : {Concession{"logprobs", "logprobs", "null"},
                                                 {"temperature", "temperature", "null"},
                                                 {"_tokens", "max_tokens", "16"}}) {
        if (refusal.find(word) != std::string::npos &&
            concessions_[route].values.try_emplace(parameter, value).second)
            return true;
    }
    return false;
}

std::string LightWatch::yearly_cost(double every_seconds) const {
    const Suite suite = light_suite();
    const std::int64_t rounds = std::llround(365 * 86'400 / every_seconds);
    Spending total;
    for (const Route& route : suite.routes)
        total += spending_on(route, suite.evals[0], rounds * std::ssize(light_prompts));
    return fmt::format(
        "A light round sends {} one-token requests to each of {}. With one every {}, a year takes {} "
        "requests and about {:.0f} prompt tokens{}.",
        light_prompts.size(), counted(std::ssize(suite.routes), "route"), duration_in_words(every_seconds),
        total.requests, total.prompt_tokens,
        total.most_cost ? ", and costs about " + money(*total.most_cost)
                        : ". Give each route a `price` to see the cost");
}

LightRound LightWatch::round(const std::atomic<bool>& cancelled, const ProgressReport& report) {
    Suite suite = light_suite();
    const std::string suite_folder = std::filesystem::path(options_.probing.suite_path).parent_path();
    if (!has_earlier_replies(folder(), suite.function)) suite.evals[0].rollouts = rollouts_of_first_round;
    ProbeOptions probing = options_.probing;
    probing.suite_folder = suite_folder;
    probing.run_path =
        std::filesystem::path(folder()) /
        std::filesystem::path(new_run_path(suite_folder, suite)).filename().replace_extension(round_suffix);
    const std::int64_t began = now_microseconds();
    if (!probe(suite, probing, cancelled, report) || cancelled) throw std::runtime_error("interrupted");
    const Run run = RunReader(probing.run_path).take();
    LightRound ended;
    bool has_given_way = false;
    for (int route = 0; route < std::ssize(suite.routes); ++route) {
        for (const Outcome& outcome : run.grids[0][route].cells) ended.requests += outcome.attempts;
        const std::string why = why_silent(run, route);
        if (why.empty() && std::ranges::count(run.grids[0][route].cells, 0, &Outcome::logprobs) ==
                               std::ssize(run.grids[0][route].cells))
            ended.doubts.push_back(
                suite.routes[route].name +
                " gave no logprobs, so only a change that moves the token itself can show.");
        if (why.empty()) continue;
        has_given_way = give_way(suite.routes[route].name, why) || has_given_way;
        ended.faults.push_back(suite.routes[route].name + " gave no reply: " + printable(why, 300));
    }
    if (has_given_way) {
        std::filesystem::remove(probing.run_path);
        return round(cancelled, report);
    }
    const ChangesOverTime found = read_changes({folder()}, suite.function).over_time;
    std::ranges::copy_if(found.changes, std::back_inserter(ended.alarms), [&](const DatedChange& change) {
        // Not a fingerprint alone, which hosted routes change all the time.
        return change.confirmed >= began;
    });
    for (const UnsteadyTime& time : found.unsteady) {
        if (time.to >= began)
            ended.doubts.push_back(time.route + " is unsteady, so a change may go unnoticed. " +
                                   time.evidence);
    }
    return ended;
}

}  // namespace isoprobe
