#include "engine/store/joined_runs.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/store/episode_order.h"
#include "engine/store/merge_plan.h"
#include "engine/suite/suite_file.h"

namespace isoprobe {
namespace {

/// For each of `wanted`, the place in `items` of the one with its name. Empty unless both have the same
/// names.
template <class Named>
std::vector<int> places_by_name(const std::vector<Named>& wanted, const std::vector<Named>& items) {
    std::vector<int> places(wanted.size());
    std::iota(places.begin(), places.end(), 0);
    if (std::ranges::equal(wanted, items, {}, &Named::name, &Named::name)) return places;
    std::map<std::string_view, int> by_name;
    for (const Named& item : items) by_name.try_emplace(item.name, static_cast<int>(by_name.size()));
    if (by_name.size() != items.size() || items.size() != wanted.size()) return {};
    for (int& place : places) {
        const auto found = by_name.find(wanted[place].name);
        if (found == by_name.end()) return {};
        place = found->second;
    }
    return places;
}

/// An import is named after its file, and has its routes and cases in the order of its records.
std::string change_between_imports(const Suite& before, const Suite& after) {
    const Eval &was = before.evals[0], &is = after.evals[0];
    if (places_by_name(before.routes, after.routes).empty()) return "they have different routes";
    const std::vector<int> places = places_by_name(was.cases, is.cases);
    if (places.empty()) return "they have different cases";
    for (std::size_t index = 0; index < places.size(); ++index) {
        const Case &one = was.cases[index], &other = is.cases[places[index]];
        if (one.messages != other.messages || one.expected != other.expected)
            return "case " + in_quotes(one.name) + " differs";
    }
    return scores_alike(was, is) && comparison_digest(was) == comparison_digest(is)
               ? ""
               : "they were scored or compared by different rules";
}

std::string why_not_joinable(const Run& first, const Run& run) {
    if (first.redacted || run.redacted) return "one of them is a redacted copy";
    if (first.design.knows_requests() != run.design.knows_requests()) return "only one of them is an import";
    if (!run.design.knows_requests()) return change_between_imports(*first.suite, *run.suite);
    if (first.skipped_routes() != run.skipped_routes()) return "only one of them ran with --eval-fallbacks";
    return change_between_sessions(*first.suite, *run.suite);
}

void require_joinable(const std::vector<Run>& runs) {
    std::map<std::string, const Run*> holders;
    for (const Run& run : runs) {
        if (const std::string change = why_not_joinable(runs[0], run); !change.empty())
            throw InputError({run.path}, "it cannot be joined to " + runs[0].path + ": " + change,
                             "Leave it out, or run it again alike");
        for (const std::string& id : run_ids_in(run.path)) {
            if (const auto [holder, is_first] = holders.try_emplace(id, &run); !is_first)
                throw InputError({run.path}, "it has replies that are also in " + holder->second->path,
                                 "Name each run once");
        }
    }
}

/// Gives a run's values their places among those of the joined run. Equal texts must share one.
class RunJoiner {
public:
    explicit RunJoiner(Run& joined) : joined_(joined), taken_(joined.grids.size()) {}

    void add(const Run& run) {
        take_values(run);
        take_episodes(run);
        const std::vector<int> routes = places_by_name(joined_.suite->routes, run.suite->routes);
        for (std::size_t eval = 0; eval < joined_.grids.size(); ++eval) {
            const std::vector<int> cases =
                places_by_name(joined_.suite->evals[eval].cases, run.suite->evals[eval].cases);
            for (std::size_t route = 0; route < routes.size(); ++route)
                copy_grid(run.grids[eval][routes[route]], cases, taken_[eval], joined_.grids[eval][route]);
            taken_[eval] += run.suite->evals[eval].rollouts;
        }
        joined_.meanings.insert(run.meanings.begin(), run.meanings.end());
        if (run.state != RunState::Finished) joined_.state = run.state;
        joined_.merging.sessions += run.merging.sessions;
    }

private:
    template <class Value, class Places>
    static std::vector<ValueId> take(const std::vector<Value>& values, Places& places,
                                     std::vector<Value>& into) {
        std::vector<ValueId> ids(values.size());
        for (std::size_t id = 1; id < values.size(); ++id) {
            const auto [place, is_new] = places.try_emplace(values[id], static_cast<ValueId>(into.size()));
            if (is_new) into.push_back(values[id]);
            ids[id] = place->second;
        }
        return ids;
    }

    void take_values(const Run& run) {
        texts_ = take(run.texts, text_places_, joined_.texts);
        attributes_ = take(run.attributes, attribute_places_, joined_.attributes);
    }

    void take_episodes(const Run& run) {
        earlier_episodes_ = static_cast<std::int32_t>(joined_.episodes.size()) - 1;
        for (const Episode& episode : std::span(run.episodes).subspan(1)) {
            for (Turn& turn : joined_.episodes.emplace_back(episode).turns) {
                turn.sampling = texts_[turn.sampling];
                turn.outcome = renumbered(turn.outcome);
            }
        }
    }

    Outcome renumbered(Outcome outcome) const {
        for (ValueId* text : {&outcome.text, &outcome.tool_calls, &outcome.finish_reason, &outcome.error})
            *text = texts_[*text];
        for (ValueId* values : {&outcome.served, &outcome.attributes}) *values = attributes_[*values];
        if (outcome.episode != 0) outcome.episode += earlier_episodes_;
        outcome.logprobs = outcome.reasoning = 0;  // a budget rests on neither
        return outcome;
    }

    void copy_grid(const Grid& from, const std::vector<int>& cases, int first_rollout, Grid& into) const {
        for (int index = 0; index < into.cases; ++index) {
            std::size_t cell = into.index(index, first_rollout);
            for (const Outcome& outcome : from.of_case(cases[index]))
                into.cells[cell++] = renumbered(outcome);
        }
    }

    Run& joined_;
    std::vector<int> taken_;  // rollouts, by eval
    std::unordered_map<std::string, ValueId> text_places_;
    std::map<Attributes, ValueId> attribute_places_;
    std::vector<ValueId> texts_, attributes_;  // of the run that is being added
    std::int32_t earlier_episodes_ = 0;        // of the runs before it
};

}  // namespace

Run join_runs(std::vector<Run> runs) {
    if (runs.size() == 1) return std::move(runs[0]);
    require_joinable(runs);
    std::ranges::stable_sort(runs, {}, &Run::created_us);
    const Run& last = runs.back();
    Suite suite = *last.suite;
    for (std::size_t eval = 0; eval < suite.evals.size(); ++eval) {
        int& rollouts = suite.evals[eval].rollouts = 0;
        for (const Run& run : runs) rollouts += run.suite->evals[eval].rollouts;
        if (rollouts > most_rollouts)
            throw InputError("the runs come to over " + std::to_string(most_rollouts) +
                             " rollouts. Name fewer.");
    }
    Run joined = blank_run(std::move(suite));
    joined.path = last.path;
    joined.created_us = runs[0].created_us;
    joined.state = RunState::Finished;
    joined.design = last.design;
    joined.scored_again = last.scored_again;
    joined.route_statuses = last.route_statuses;
    joined.declared = declare_checks(*joined.suite, joined.skipped_routes());
    joined.merging.sessions = 0;
    joined.shows_requests = false;  // they lie in several files
    RunJoiner joiner(joined);
    for (const Run& run : runs) joiner.add(run);
    align_episodes(joined);
    return joined;
}

}  // namespace isoprobe
