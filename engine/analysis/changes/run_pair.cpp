#include "engine/analysis/changes/run_pair.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>

#include <unordered_map>
#include "engine/analysis/episodes/episode_changes.h"
#include "engine/analysis/gate/usable_replies.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

template <class Named>
std::vector<Match> match_by_name(const std::vector<Named>& before, const std::vector<Named>& after) {
    if (before.size() == 1 && after.size() == 1) return {{0, 0}};
    std::vector<Match> matches;
    for (int index = 0; index < std::ssize(after); ++index) {
        const auto found = std::ranges::find(before, after[index].name, &Named::name);
        if (found != before.end()) matches.push_back({static_cast<int>(found - before.begin()), index});
    }
    return matches;
}

class ChangeList {
public:
    void add(const std::string& kind, const std::string& description) {
        changes.push_back({kind, description, route});
    }

    void compare(const std::string& kind, const std::string& subject, const std::string& before,
                 const std::string& after) {
        const auto shown = [](const std::string& value) {
            return value.empty() ? "none" : printable(value, 90);
        };
        if (before != after) add(kind, fmt::format("{}: {} → {}", subject, shown(before), shown(after)));
    }

    void compare(const std::string& kind, const std::string& owner,
                 const std::map<std::string, std::string>& before,
                 const std::map<std::string, std::string>& after) {
        std::map<std::string, std::string> either = before;
        either.insert(after.begin(), after.end());
        for (const auto& [key, value] : either)
            compare(kind, owner + key, header(before, key), header(after, key));
    }

    std::vector<Change> changes;
    std::string route;  ///< of those that are added next
};

std::string prompt_text(const Eval& eval) {
    std::string text;
    for (const Message& message : eval.prompt)
        text += (text.empty() ? "" : "\n") + message.role + ": " + message.content;
    return text;
}

void compare_prompts(const std::string& before, const std::string& after, ChangeList& list) {
    if (before == after) return;
    constexpr std::size_t lead = 24;
    const std::size_t shared = std::ranges::mismatch(before, after).in1 - before.begin();
    const std::size_t start = character_start(before, std::max(shared, lead) - lead);
    const auto excerpt = [&](const std::string& text) {
        return in_quotes((start > 0 ? "…" : "") + text.substr(start), 70);
    };
    list.add("prompt", fmt::format("prompt: {} → {}", excerpt(before), excerpt(after)));
}

void compare_datasets(const RunPair& pair, ChangeList& list) {
    const auto shared = std::ssize(pair.cases);
    std::vector<std::string> parts;
    const auto note = [&](std::ptrdiff_t count, const char* what) {
        if (count > 0) parts.push_back(counted(count, "case") + " " + what);
    };
    note(std::ssize(pair.new_eval.cases) - shared, "added");
    note(std::ssize(pair.old_eval.cases) - shared, "removed");
    const auto count_changed = [&](auto field) {
        return std::ranges::count_if(pair.cases, [&](Match match) {
            return pair.old_eval.cases[match.before].*field != pair.new_eval.cases[match.after].*field;
        });
    };
    note(count_changed(&Case::expected), "with another expected answer");
    if (pair.old_eval.prompt == pair.new_eval.prompt)
        note(count_changed(&Case::messages), "asked differently");
    if (!parts.empty()) list.add("dataset", "dataset: " + join(parts));
}

std::map<std::string, std::string> scoring_of(const Eval& eval) {
    return {{"scorer", (eval.scorer.negated ? "not-" : "") + eval.scorer.type},
            {"extract", eval.extract},
            {"threshold", fmt::format("{}", eval.threshold)},
            {"level", name_of(eval.level)}};
}

std::map<std::string, std::string> gate_of(const Eval& eval) {
    std::map<std::string, std::string> gate;
    for (const RateKind kind : {RateKind::PassRate, RateKind::Agreement}) {
        for (const auto& [name, rate] : eval.gates(kind))
            gate[name_of(kind) + (name == "default" ? "" : " of " + name)] = fmt::format("{}", rate);
    }
    if (eval.case_floor) gate["case_floor"] = fmt::format("{}", *eval.case_floor);
    if (eval.pass_hat_gate)
        gate["pass_hat"] = fmt::format("{} at k = {}", *eval.pass_hat_gate, eval.pass_hat_k);
    return gate;
}

/// Each reported attribute's values, as one text.
std::map<std::string, std::string> reported_by(const Run& run, int eval, int route) {
    std::set<ValueId> distinct;
    for (const Outcome& outcome : run.grids[eval][route].cells) distinct.insert(outcome.served);
    std::map<std::string, std::set<std::string>> values;
    for (const ValueId id : distinct) {
        for (const auto& [attribute, value] : run.attributes[id]) values[attribute].insert(value);
    }
    std::map<std::string, std::string> joined;
    for (const auto& [attribute, seen] : values) joined[attribute] = join({seen.begin(), seen.end()});
    return joined;
}

void compare_episodes(const RunPair& pair, Match route, ChangeList& list) {
    if (!pair.old_eval.app || !pair.new_eval.app) return;
    int changed = 0, first_turn = INT_MAX;
    for (const Match each : pair.cases) {
        const auto change =
            first_change(shared_steps(pair.before, pair.eval.before, route.before, each.before),
                         shared_steps(pair.after, pair.eval.after, route.after, each.after));
        if (!change || change->of != EpisodeChange::Of::Request) continue;
        ++changed;
        first_turn = std::min(first_turn, change->turn);
    }
    if (changed > 0)
        list.add("app", fmt::format("the app's requests to {} on {}, from turn {}",
                                    pair.after.suite->routes[route.after].name, counted(changed, "case"),
                                    first_turn));
}

void compare_routes(const RunPair& pair, Match route, ChangeList& list) {
    const Route& before = pair.before.suite->routes[route.before];
    const Route& after = pair.after.suite->routes[route.after];
    const std::string owner = after.name + " ";
    const auto settings = [](const Route& spec) {
        std::map<std::string, std::string> all = spec.local;
        all["model"] = spec.model;
        all.insert({{"url", spec.url}, {"concurrency", std::to_string(spec.concurrency)}});
        return all;
    };
    list.compare("route", owner, settings(before), settings(after));
    list.compare("parameters", owner, before.sampling.values, after.sampling.values);
    const auto was = reported_by(pair.before, pair.eval.before, route.before);
    for (const auto& [attribute, value] : reported_by(pair.after, pair.eval.after, route.after)) {
        // A route that gave no reply reported nothing, and that is no change of model.
        if (was.contains(attribute))
            list.compare(attribute, owner + "reported " + attribute, was.at(attribute), value);
    }
}

}  // namespace

std::vector<Match> match_evals(const Suite& before, const Suite& after) {
    return match_by_name(before.evals, after.evals);
}

std::vector<Match> match_cases(const Eval& before, const Eval& after) {
    std::vector<int> partners(after.cases.size(), -1);
    std::vector<bool> taken(before.cases.size());
    const auto match_on = [&](auto key_of) {
        std::map<std::string, std::deque<int>> waiting;
        for (int index = 0; index < std::ssize(before.cases); ++index) {
            if (const std::string key = key_of(before.cases[index]); !taken[index] && !key.empty())
                waiting[key].push_back(index);
        }
        for (std::size_t index = 0; index < partners.size(); ++index) {
            const auto found = partners[index] < 0 ? waiting.find(key_of(after.cases[index])) : waiting.end();
            if (found == waiting.end() || found->second.empty()) continue;
            taken[partners[index] = found->second.front()] = true;
            found->second.pop_front();
        }
    };
    match_on([](const Case& each) { return each.row; });
    match_on([](const Case& each) { return each.messages.empty() ? "" : each.messages.back().content; });
    // Imported cases have no rows, and often nothing but their names.
    if (before.cases[0].messages.empty() || after.cases[0].messages.empty() ||
        (before.cases[0].row.empty() && after.cases[0].row.empty())) {
        match_on([](const Case& each) { return each.name; });
    }
    std::vector<Match> matches;
    for (int index = 0; index < std::ssize(partners); ++index) {
        if (partners[index] >= 0) matches.push_back({partners[index], index});
    }
    return matches;
}

RunPair::RunPair(const Run& old_run, const Run& new_run, Match evals)
    : before(old_run),
      after(new_run),
      eval(evals),
      old_eval(before.suite->evals[eval.before]),
      new_eval(after.suite->evals[eval.after]),
      routes(match_by_name(before.suite->routes, after.suite->routes)),
      cases(match_cases(old_eval, new_eval)) {
    std::erase_if(routes, [&](Match route) {
        return before.route_statuses[route.before].skipped || after.route_statuses[route.after].skipped;
    });
}

Run RunPair::side_by_side(Match route, bool scored) const {
    const auto old_replies = [&](Match match) {
        return before.grids[eval.before][route.before].of_case(match.before);
    };
    const auto new_replies = [&](Match match) {
        return after.grids[eval.after][route.after].of_case(match.after);
    };
    // Without scores only agreement is compared, and equal nothings would pass for steady answers.
    const auto any_usable = [&](const Run& run, std::span<const Outcome> outcomes) {
        return std::ranges::any_of(
            outcomes, [&](const Outcome& each) { return scored ? each.has_score() : has_answer(run, each); });
    };
    std::vector<Match> answered = cases;
    std::erase_if(answered, [&](Match match) {
        return !any_usable(before, old_replies(match)) || !any_usable(after, new_replies(match));
    });

    Eval both{.level = new_eval.exact_level(),
              .extract = new_eval.extract,
              .scorer = {scored ? "recorded" : ""},
              .rollouts = std::max(old_eval.rollouts, new_eval.rollouts)};
    for (const Match match : answered) both.cases.push_back({new_eval.cases[match.after].name});
    Run joined = blank_run({.routes = std::vector<Route>(2), .evals = {std::move(both)}});
    const double threshold = new_eval.threshold;  // for both, or lowering it would hide a fall
    const auto copy_side = [&](int side, const Run& source, auto replies_to) {
        std::unordered_map<ValueId, ValueId> copies{{0, 0}};
        const auto copy_text = [&](ValueId text) {
            const auto [entry, is_new] = copies.try_emplace(text, static_cast<ValueId>(joined.texts.size()));
            if (is_new) joined.texts.push_back(source.texts[text]);
            return entry->second;
        };
        Grid& grid = joined.grids[0][side];
        for (int index = 0; index < grid.cases; ++index) {
            std::size_t cell = grid.index(index, 0);
            for (const Outcome& outcome : replies_to(answered[index])) {
                grid.cells[cell++] = {.attempts = outcome.attempts,
                                      .status = outcome.status,
                                      .replayed = outcome.replayed,
                                      .text = copy_text(outcome.text),
                                      .tool_calls = copy_text(outcome.tool_calls),
                                      .score = outcome.has_score() ? double(outcome.score >= threshold) : -1};
            }
        }
    };
    copy_side(old_side, before, old_replies);
    copy_side(new_side, after, new_replies);
    return joined;
}

std::vector<Change> RunPair::changes() const {
    ChangeList list;
    compare_prompts(prompt_text(old_eval), prompt_text(new_eval), list);
    compare_datasets(*this, list);
    list.compare("parameters", "", old_eval.sampling.values, new_eval.sampling.values);
    for (const Match route : routes) {
        list.route = after.suite->routes[route.after].name;
        compare_routes(*this, route, list);
        compare_episodes(*this, route, list);
    }
    list.route.clear();
    if (old_eval.app && new_eval.app)
        list.compare("app", "the app's command", join(old_eval.app->command, " "),
                     join(new_eval.app->command, " "));
    for (const Route& route : after.suite->routes) {
        if (std::ranges::count(before.suite->routes, route.name, &Route::name) == 0)
            list.add("route", "new route: " + route.name);
    }
    list.compare("scoring", "", scoring_of(old_eval), scoring_of(new_eval));
    if (old_eval.scorer.type == new_eval.scorer.type &&
        as_stored(old_eval.scorer) != as_stored(new_eval.scorer))
        list.add("scoring", "the scorer's options");
    if (old_eval.fields != new_eval.fields) list.add("scoring", "the rules for fields");
    list.compare("gate", "", gate_of(old_eval), gate_of(new_eval));
    if (before.suite->determinism.required != after.suite->determinism.required)
        list.add("gate", "whether determinism is required");
    list.compare("version", "version", before.suite->version, after.suite->version);
    list.compare("commit", "commit", before.git_commit.substr(0, 12), after.git_commit.substr(0, 12));
    return list.changes;
}

}  // namespace isoprobe
