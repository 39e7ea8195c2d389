#include "engine/analysis/causes/app_causes.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/episodes/fork_request.h"
#include "engine/analysis/gate/usable_replies.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// What the app's input accounts for on one route.
struct AppInputFinding {
    Claim claim;
    int claimed = 0;
    std::set<int> cases;
    std::array<const Outcome*, 2> example{};
    int example_case = 0;

    void offer(int case_index, const Outcome* usual, const Outcome* other) {
        cases.insert(case_index);
        if (example[0] != nullptr) return;
        example = {usual, other};
        example_case = case_index;
    }
};

/// Finds where each episode of one case left the usual ones, and whose doing that was.
class Departures {
public:
    Departures(const Shares& shares, int case_index, std::map<int, AppInputFinding>& findings)
        : shares_(shares), replies_(shares.replies()), case_(case_index), findings_(findings) {}

    void find() {
        const EpisodeBranch root =
            episode_tree(replies_.run(), episodes_of(replies_.run(), replies_.eval_index(), case_));
        has_agreeing_ =
            std::ranges::any_of(root.episodes, [this](const EpisodeRef& each) { return agrees(each); });
        follow(root);
        // With no usual episode, the commonest stood in for one, and differs from the rest too.
        for (const EpisodeRef& each : root.episodes) {
            if (!has_agreeing_ && is_usual(each) && by_app_ > by_model_) claim(each);
        }
    }

private:
    std::size_t cell_of(const EpisodeRef& each) const { return shares_.cell_of(each.route, each.outcome); }
    bool agrees(const EpisodeRef& each) const {
        return shares_.is_known(each.route, cell_of(each)) && !shares_.is_unusual(each.route, cell_of(each));
    }
    bool is_usual(const EpisodeRef& each) const {
        const std::vector<Variant>& variants = shares_.result().cases[case_].variants;
        return has_agreeing_
                   ? agrees(each)
                   : !variants.empty() && replies_.forms(each.route, case_)[each.rollout] == variants[0].form;
    }

    void claim(const EpisodeRef& each) {
        AppInputFinding& finding = findings_[each.route];
        if (shares_.left(each.route)[cell_of(each)] == 0) return;
        finding.claim[cell_of(each)] = 1;
        ++finding.claimed;
    }

    void follow(const EpisodeBranch& branch) {
        std::map<std::uint64_t, const Outcome*> usual_by_request;
        std::vector<const EpisodeBranch*> departed;
        for (const EpisodeBranch& child : branch.branches) {
            const auto usual = std::ranges::find_if(
                child.episodes, [this](const EpisodeRef& each) { return is_usual(each); });
            if (usual == child.episodes.end()) {
                departed.push_back(&child);
            } else {
                usual_by_request.try_emplace(child.first_step.request, usual->outcome);
                follow(child);
            }
        }
        if (usual_by_request.empty()) return;
        for (const EpisodeBranch* child : departed) {
            const bool is_models =
                child->first_step.request != 0 && usual_by_request.contains(child->first_step.request);
            (is_models ? by_model_ : by_app_) += std::ssize(child->episodes);
            for (const EpisodeRef& each : is_models ? std::vector<EpisodeRef>() : child->episodes) {
                if (shares_.left(each.route)[cell_of(each)] > 0)
                    findings_[each.route].offer(case_, usual_by_request.rbegin()->second, each.outcome);
                claim(each);
            }
        }
    }

    const Shares& shares_;
    const Replies& replies_;
    int case_;
    std::map<int, AppInputFinding>& findings_;
    bool has_agreeing_ = false;
    std::ptrdiff_t by_model_ = 0, by_app_ = 0;
};

/// At any level but bytes, requests can differ while the episodes still agree. That is worth knowing too.
void offer_harmless_forks(const Shares& shares, const RouteResult& route, AppInputFinding& finding) {
    const Run& run = shares.replies().run();
    for (int index = 0; index < shares.replies().cases(); ++index) {
        const std::optional<FirstFork>& fork =
            shares.result().cases[index].routes[shares.result().column_of(route.route)].fork;
        if (!fork || fork->is_models) continue;
        std::vector<EpisodeRef> episodes = episodes_of(run, shares.result().eval, index);
        std::erase_if(episodes, [&](const EpisodeRef& each) {
            return each.route != route.route || flaw_of(run, *each.outcome) == Flaw::AppFailed;
        });
        if (episodes.empty()) continue;
        const EpisodeBranch root = episode_tree(run, std::move(episodes));
        if (!root.branches.empty() && !root.has_model_fork())
            finding.offer(index, root.branches[0].episodes[0].outcome, root.branches[1].episodes[0].outcome);
    }
}

/// What the provider did that is not compared, and that the app may have answered to.
std::string doubt_about_app_input(const Run& run, const std::array<const Outcome*, 2>& episodes,
                                  int fork_turn) {
    const std::span<const Turn> ours = run.turns_of(*episodes[0]), theirs = run.turns_of(*episodes[1]);
    for (int turn = 0; turn < fork_turn; ++turn) {
        if (ours[turn].outcome.reasoning != theirs[turn].outcome.reasoning)
            return " The model's reasoning differed before that, and the app may have passed it on.";
    }
    return std::ranges::any_of(ours, &Turn::is_parallel) || std::ranges::any_of(theirs, &Turn::is_parallel)
               ? " Its calls ran side by side, so the route's timing may have decided that."
               : "";
}

std::string app_input_evidence(const Replies& replies, const AppInputFinding& finding, const Fork& fork) {
    std::string text =
        fmt::format("On {} the app {}.", counted(std::ssize(finding.cases), "case"),
                    fork.of == Fork::Of::Requests ? "itself sent different requests"
                                                  : "ended differently, after the same requests and replies");
    const std::array bytes = around_difference(fork.variants[0].compared, fork.variants[1].compared, 40);
    if (replies.run().shows_requests && fork.of == Fork::Of::Requests)
        text += fmt::format(" At turn {} one had {}, and another {}.", fork.turn.value_or(0),
                            in_quotes(bytes[0], 90), in_quotes(bytes[1], 90));
    text += doubt_about_app_input(replies.run(), finding.example, fork.turn.value_or(0));
    return finding.claimed > 0
               ? text
               : text + " No difference at level " + name_of(replies.eval().level) + " is put down to that.";
}

}  // namespace

std::optional<EpisodeChange> change_from_baseline(const Shares& shares, int route,
                                                  const std::vector<int>& cases) {
    const RouteFacts* facts = shares.usual().facts_in_baseline(route);
    return facts == nullptr ? std::nullopt : usual_change(shares.replies(), *facts, route, cases);
}

void explain_by_app_failures(Shares& shares) {
    const Replies& replies = shares.replies();
    for (const RouteResult& route : shares.result().routes) {
        if (!route.episodes || route.episodes->failures.empty()) continue;
        Claim claim = shares.even_claim(0);
        std::set<int> cases;
        for (std::size_t cell = 0;
             const Outcome& outcome : replies.run().grids[replies.eval_index()][route.route].cells) {
            claim[cell] = double(outcome.has_output() && flaw_of(replies.run(), outcome) == Flaw::AppFailed);
            if (claim[cell] > 0) cases.insert(shares.case_of(cell));
            ++cell;
        }
        const auto forked_first = std::ranges::count_if(cases, [&](int index) {
            const std::optional<FirstFork>& fork = shares.result().cases[index].fork;
            return fork && fork->is_models;
        });
        const std::string evidence = fmt::format(
            "The app gave no answer in {} of {}. In one, {}.{}",
            counted(std::ranges::count(claim, 1.0), "episode"), counted(std::ssize(cases), "case"),
            app_failure_in_words(route.episodes->failure_example),
            forked_first == 0 ? ""
                              : " On " + counted(forked_first, "such case") +
                                    " the model's replies forked first, which may have led to it.");
        Cause cause{CauseKind::AppFailure,
                    {route.route},
                    evidence,
                    "",
                    false,
                    {.cases = {cases.begin(), cases.end()}}};
        if (const auto change = change_from_baseline(shares, route.route, cause.detail.cases);
            change && change->of == EpisodeChange::Of::Reply) {
            cause.scope = Cause::Scope::Baseline;
            cause.sole_difference = change_in_words(*change) + ", and the app then fails";
            cause.evidence += " " + change_in_words(*change) + " than in the baseline.";
        }
        shares.take(shares.add(std::move(cause)), route.route, claim);
    }
}

void explain_by_app_input(Shares& shares) {
    const Replies& replies = shares.replies();
    if (!replies.eval().app) return;
    std::map<int, AppInputFinding> findings;
    for (const RouteResult& route : shares.result().routes)
        findings[route.route].claim = shares.even_claim(0);
    for (int index = 0; index < replies.cases(); ++index) {
        if (shares.result().cases[index].fork) Departures(shares, index, findings).find();
    }
    for (const RouteResult& route : shares.result().routes) {
        AppInputFinding& finding = findings[route.route];
        offer_harmless_forks(shares, route, finding);
        if (finding.cases.empty()) continue;
        Fork fork =
            fork_between(replies.run(), replies.eval_index(), finding.example_case, finding.example, false);
        const std::string evidence = app_input_evidence(replies, finding, fork);
        shares.take(
            shares.add({CauseKind::AppInput,
                        {route.route},
                        evidence,
                        "",
                        false,
                        {.cases = {finding.cases.begin(), finding.cases.end()}, .fork = std::move(fork)}}),
            route.route, finding.claim);
    }
}

void narrow_to_turn(const Replies& replies, Cause& cause) {
    std::optional<Fork>& fork = cause.detail.fork;
    if (!replies.eval().app || !fork || fork->turn) return;
    std::array<const Outcome*, 2> episodes{};
    for (const EpisodeRef& each : episodes_of(replies.run(), replies.eval_index(), fork->case_index)) {
        for (std::size_t side = 0; side < 2; ++side) {
            if (replies.form_text(replies.form_of(*each.outcome, Level::Bytes)) ==
                fork->variants.at(side).text)
                episodes.at(side) = each.outcome;
        }
    }
    if (episodes[0] == nullptr || episodes[1] == nullptr) return;  // one is the baseline's
    const std::array sources = fork->sources;
    fork = fork_between(replies.run(), replies.eval_index(), fork->case_index, episodes, true);
    // Counts of whole episodes are not those of one turn's replies.
    if (!sources[0].ends_with(" replies") && !sources[0].ends_with(" reply")) fork->sources = sources;
}

}  // namespace isoprobe
