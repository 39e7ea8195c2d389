#include "engine/report/document/wording.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/causes/catalog.h"
#include "engine/analysis/gate/false_alarm_shares.h"
#include "engine/base/text.h"
#include "engine/report/document/audit_report.h"
#include "engine/report/document/episode_sections.h"
#include "engine/report/document/evidence_wording.h"
#include "engine/scoring/flaw.h"

namespace isoprobe {
namespace {

/// Retries hide an outage from every rate, so a large share of them is named.
std::string retries_note(const RouteResult& route) {
    std::string note = "needed " + counted(route.retries, "retry", "retries");
    const int attempts = route.retries + route.ok + route.errors + route.cached;
    if (route.episodes || 10 * route.retries < attempts) return note;
    return fmt::format("{}, so {} of its attempts gave no fresh reply", note,
                       percent(1 - double(route.ok) / attempts));
}

/// "us varies", "us and eu vary". Long lists are counted instead.
std::string clause(const Suite& suite, const std::vector<int>& routes, std::string_view singular,
                   std::string_view plural) {
    const std::string subject =
        routes.size() > 4 ? counted(std::ssize(routes), "route") : list_in_words(route_names(suite, routes));
    return fmt::format("{} {}", subject, routes.size() == 1 ? singular : plural);
}

std::string level_words(const Eval& eval) {
    if (!eval.fields.empty()) return "JSON that agreed";
    return std::array{"the same bytes", "the same JSON", "the same answers", "the same tool calls",
                      "replies that agreed in meaning"}
        .at(static_cast<std::size_t>(eval.level));
}

std::string piece_words(const std::string& piece) {
    return piece.empty() ? "the end" : in_quotes(piece, 30);
}

void note_missing_replies(const RouteResult& route, std::vector<std::string>& notes) {
    if (!route.stopped.empty()) notes.push_back("was stopped: " + printable(route.stopped, 700));
    if (route.errors > 0 && route.stopped.empty()) {
        const auto commonest = std::ranges::max_element(route.error_messages, {},
                                                        [](const auto& entry) { return entry.second; });
        notes.push_back(fmt::format(
            "failed {}, most often with: {}", counted(route.errors, route.episodes ? "episode" : "request"),
            route.episodes ? app_failure_in_words(commonest->first) : printable(commonest->first, 300)));
    }
    if (route.retries > 0 && route.stopped.empty()) notes.push_back(retries_note(route));
    if (route.throttled > 0) notes.push_back("was throttled " + counted(route.throttled, "time"));
    if (route.cases_without_reply > 0 && route.ok > 0)
        notes.push_back("has no reply to " + counted(route.cases_without_reply, "case"));
}

void note_vantages(const Analysis& analysis, std::vector<std::string>& notes) {
    std::map<std::string, std::int64_t> replies;
    std::int64_t unlabelled = 0;
    for (const EvalResult& result : analysis.evals) {
        for (const RouteResult& route : result.routes) unlabelled += route.ok;
        for (const auto& [label, count] : replies_by_vantage(result)) {
            replies[label] += count;
            unlabelled -= count;
        }
    }
    if (replies.empty()) return;
    std::vector<std::string> places;
    places.reserve(replies.size() + 1);
    for (const auto& [label, count] : replies)
        places.push_back(fmt::format("{} ({})", printable(label, 80), counted(count, "reply", "replies")));
    if (unlabelled > 0)
        places.push_back(fmt::format("an unlabelled place ({})", counted(unlabelled, "reply", "replies")));
    notes.push_back("Probed from " + printable(list_in_words(places), 600) + ".");
}

/// What a reader could take the verdict to cover, though it does not.
void note_scope(const Analysis& analysis, std::vector<std::string>& notes) {
    const Suite& suite = *analysis.suite;
    if (analysis.verdict() == Verdict::None && analysis.design.is_representative())
        notes.emplace_back(not_gated_note);
    for (const EvalResult& result : analysis.evals) {
        if (analysis.verdict() != Verdict::None && result.gate.verdict == Verdict::None)
            notes.push_back("The eval " + printable(suite.evals[result.eval].name) +
                            " is not gated, and the verdict says nothing of it.");
    }
    for (const Eval& eval : suite.evals) {
        if (eval.cases_left_out > 0 && analysis.design.is_gated())
            notes.push_back(fmt::format(
                "This run asked {} of the {} cases of {}, and the verdict says nothing of the rest.",
                eval.cases.size(), eval.cases.size() + eval.cases_left_out, printable(eval.name)));
    }
    if (!suite.evals_left_out.empty())
        notes.push_back(
            "Evals of the suite that this run left out: " + printable(join(suite.evals_left_out), 600) + ".");
    if (analysis.design.is_sequential())
        notes.push_back(
            fmt::format("The sequential gate stands in for the rate gates, and measures no rate. It fails an "
                        "unchanged system in at most {:.0f}% of runs, unless a burst outlasts its pauses "
                        "of {} s.",
                        100 * sequential_false_alarm, analysis.design.pause_seconds));
    if (const auto& audit = analysis.evals.at(0).audit) notes.push_back(audit_summary(*audit));
    if (analysis.scored_again)
        notes.emplace_back(
            "This run was scored again after it ran, so its scores and gates may not be those it began "
            "with.");
}

}  // namespace

std::map<std::string, int> replies_by_vantage(const EvalResult& result) {
    std::map<std::string, int> replies;
    for (const RouteResult& route : result.routes) {
        const auto labels = route.attributes.find(vantage_attribute);
        if (labels == route.attributes.end()) continue;
        for (const auto& [label, count] : labels->second) replies[label] += count;
    }
    return replies;
}

std::vector<std::string> merge_notes(const Analysis& analysis) {
    constexpr double hour_us = 3600e6;
    std::vector<std::string> notes;
    if (analysis.merging.sessions > 1)
        notes.push_back(
            fmt::format("This run joins {} sessions, and is dated by the first. A change between "
                        "them counts as variation.",
                        analysis.merging.sessions));
    if (const double hours = static_cast<double>(analysis.merging.shard_pause_us) / hour_us; hours >= 1)
        notes.push_back(
            fmt::format("The shards did not run together: for {:.1f} h none ran. A change in that "
                        "time counts as variation.",
                        hours));
    return notes;
}

std::string variant_label(std::size_t index) {
    return (index < 26 ? "" : variant_label(index / 26 - 1)) + static_cast<char>('A' + index % 26);
}

std::string verdict_line(Verdict verdict, const Suite& suite, std::optional<int> only_eval) {
    std::int64_t asked = 0, left_out = 0;
    for (int index = 0; index < std::ssize(suite.evals); ++index) {
        if (only_eval.value_or(index) != index) continue;
        asked += std::ssize(suite.evals[index].cases);
        left_out += suite.evals[index].cases_left_out;
    }
    return verdict_title(verdict) +
           (left_out == 0 ? "" : fmt::format(" on {} of {} cases", asked, asked + left_out));
}

std::string routes_in_words(const Suite& suite, const std::vector<int>& routes) {
    return routes.size() > 3 ? counted(std::ssize(routes), "other route")
                             : printable(list_in_words(route_names(suite, routes)), 120);
}

std::vector<std::string> case_names(const Eval& eval, const std::vector<int>& cases) {
    std::vector<std::string> names;
    names.reserve(cases.size());
    for (const int index : cases) names.push_back(eval.cases[index].name);
    return names;
}

bool has_only_scores(const EvalResult& result) {
    return std::ranges::any_of(result.routes, [](const RouteResult& route) { return route.ok > 0; }) &&
           std::ranges::all_of(result.cases, [](const CaseResult& each) { return each.variants.empty(); });
}

std::string agreement_sentence(const Suite& suite, const EvalResult& result) {
    if (has_only_scores(result)) return "Only scores were recorded, so agreement cannot be judged.";
    std::vector<int> different, by_chance, varying, silent, thin;
    for (const int route : result.divergent) {
        std::vector<int>& if_stable = result.may_differ_by_chance(route) ? by_chance : different;
        (result.of_route(route).stability == Stability::Stable ? if_stable : varying).push_back(route);
    }
    for (const int route : result.unknown) (result.of_route(route).ok == 0 ? silent : thin).push_back(route);
    std::vector<std::string> clauses;
    const auto add = [&](const std::vector<int>& routes, std::string_view singular, std::string_view plural) {
        if (!routes.empty()) clauses.push_back(clause(suite, routes, singular, plural));
    };
    if (!result.compatible.empty()) {
        const std::string gave = "gave " + level_words(suite.evals[result.eval]) + " every time";
        std::vector<int> kept, changed;
        for (const int route : result.compatible[0]) {
            (result.of_route(route).broke_baseline() ? changed : kept).push_back(route);
        }
        add(changed, "repeats itself, but has changed since the baseline",
            "repeat themselves, but have changed since the baseline");
        add(kept, gave, gave);
    }
    add(different, "repeats itself but differs", "repeat themselves but differ");
    add(by_chance, "gave other replies, which may be chance", "gave other replies, which may be chance");
    add(varying, "varies between repeats", "vary between repeats");
    add(thin, "has too few usable replies to judge", "have too few usable replies to judge");
    add(silent, "gave no usable reply", "gave no usable reply");
    return join(clauses, "; ") + ".";
}

std::string bound_sentence(const EvalResult& result) {
    double repeat = 0;
    double new_case = 0;
    for (const RouteResult& route : result.routes) {
        repeat = std::max(repeat, route.repeat_bound.value_or(0));
        new_case = std::max(new_case, route.new_case_bound.value_or(0));
    }
    if (repeat == 0) return "";
    return fmt::format(
        "Determinism is never proved: on a stable route, up to {} of repeats and {} of new cases could still "
        "differ (95% bounds).",
        percent(repeat), percent(new_case));
}

std::string route_state(const EvalResult& result, const RouteResult& route) {
    if (!route.stopped.empty()) return "stopped";
    if (route.stability == Stability::Varying) return "varies on " + counted(route.varying_cases, "case");
    if (route.stability == Stability::Unknown) return route.ok == 0 ? "no replies" : "too few replies";
    if (std::ranges::count(result.divergent, route.route) > 0)
        return result.may_differ_by_chance(route.route) ? "stable, may differ" : "stable, different";
    if (route.cases_with_varying_reasoning > 0) return "stable, reasoning varies";
    return route.logprobs && route.logprobs->cases_moved > 0 ? "stable, logprobs move" : "stable";
}

std::string cause_title(CauseKind kind) {
    return spec_of(kind).title;
}

std::string divergence_sentence(const Divergence& divergence, const std::array<std::string, 2>& sources) {
    const auto piece = [&](std::size_t which) {
        return piece_words(divergence.pieces[which]) +
               (sources[0] == sources[1] ? "" : " (" + printable(sources[which], 80) + ")");
    };
    std::string text = fmt::format("at {} {}: {} for {}", divergence.by_token ? "token" : "word",
                                   divergence.index + 1, piece(1), piece(0));
    if (divergence.margin) text += fmt::format(", logprobs {:.2g} apart", *divergence.margin);
    if (divergence.reading != Divergence::Reading::Unknown) text += ": " + reading_words(divergence.reading);
    return text;
}

std::vector<std::string> route_notes(const Eval& eval, const RouteResult& route) {
    std::vector<std::string> notes;
    note_missing_replies(route, notes);
    for (const std::string& note : route.notes) notes.push_back(printable(note, 300));
    std::ranges::move(episode_notes(route), std::back_inserter(notes));
    const auto replies = [](int count) { return counted(count, "reply", "replies"); };
    if (route.unscored > 0)
        notes.push_back(fmt::format("has {} with no score, counted as neither pass nor failure",
                                    replies(route.unscored)));
    if (route.unjudged > 0)
        notes.push_back(fmt::format("has {} whose meaning was not judged, which neither agree nor disagree",
                                    replies(route.unjudged)));
    if (route.uneven && route.pass_rate.mean) {
        notes.push_back(fmt::format(
            "has more records of some cases, which its mean favours; with cases weighed alike it passes {}",
            percent(route.pass_hat.at(0))));
    }
    if (route.held_baseline() && !route.against_baseline->spells.rollouts_left_out.empty())
        notes.push_back(
            fmt::format("had {} in a bad spell like the baseline's, which the test of its mean left out",
                        counted(std::ssize(route.against_baseline->spells.rollouts_left_out), "rollout")));
    if (route.empty > 0) notes.push_back(fmt::format("gave {} with no text", replies(route.empty)));
    if (route.unmatched > 0)
        notes.push_back(fmt::format("gave {} in which {} found no answer", replies(route.unmatched),
                                    in_quotes(eval.extract)));
    for (const auto& [reason, count] : route.finish_reasons) {
        if (reason == "length") notes.push_back(fmt::format("had {} cut by the token cap", replies(count)));
        if (reason == "refusal" || reason == "content_filter" || reason == "malformed")
            notes.push_back(fmt::format("ended {} with {}", replies(count), reason));
    }
    if (route.stability == Stability::Stable && route.logprobs && route.logprobs->cases_moved > 0) {
        notes.push_back(fmt::format(
            "repeated its outputs, but its logprobs moved on {} by up to {:.2g}, so a near-tie could flip",
            counted(route.logprobs->cases_moved, "case"), route.logprobs->largest_spread));
    }
    if (route.cases_with_varying_reasoning > 0)
        notes.push_back(fmt::format(
            "repeated its output on {} while its reasoning varied, so the model is not deterministic there",
            counted(route.cases_with_varying_reasoning, "case")));
    if (route.prompt_limit)
        notes.push_back(fmt::format(
            "counted exactly {} tokens for {} of different lengths, so it seems to cut them to its context "
            "window",
            route.prompt_limit->tokens, counted(std::ssize(route.prompt_limit->cases), "prompt")));
    if (route.stability == Stability::Stable && !route.evidence.doubt.empty())
        notes.push_back(route.evidence.doubt + ", so its equal replies verify no determinism");
    if (route.stability == Stability::Stable && route.evidence.prefix_cached_cases > 0)
        notes.push_back(
            fmt::format("had most of the prompt cached in every reply to {}, which is taken to be a prefix "
                        "that they share",
                        counted(route.evidence.prefix_cached_cases, "case")));
    if (route.rate(eval.main_rate()).unsteady)
        notes.emplace_back(
            "is unsteady: whole rollouts rose and fell together, so its interval may be too narrow");
    return notes;
}

std::vector<std::string> eval_notes(const Suite& suite, const EvalResult& result) {
    std::vector<std::string> notes;
    for (const RouteResult& route : result.routes) {
        const std::vector<std::string> found = route_notes(suite.evals[result.eval], route);
        if (!found.empty())
            notes.push_back(fmt::format("{} {}.", suite.routes[route.route].name, join(found, "; ")));
    }
    for (std::string& note : whole_eval_notes(result)) notes.push_back(std::move(note));
    return notes;
}

std::vector<std::string> whole_eval_notes(const EvalResult& result) {
    std::vector<std::string> notes;
    if (!result.proposal.empty())
        notes.emplace_back(
            "Many replies differ in ways that may be harmless. Calibrate this run to see a proposal for how "
            "to compare them.");
    if (result.cases_not_in_baseline > 0)
        notes.push_back(fmt::format("The baseline lacks {} of the {}, so a change in those cannot be seen.",
                                    result.cases_not_in_baseline, counted(std::ssize(result.cases), "case")));
    if (result.baseline_cases_not_asked > 0)
        notes.push_back("The baseline has " + counted(result.baseline_cases_not_asked, "case") +
                        " that this run did not ask.");
    if (result.traffic_weighted_rate)
        notes.push_back(
            fmt::format("Weighted by traffic, the pass rate is {}.", percent(result.traffic_weighted_rate)));
    if (const std::optional<JudgeVariance>& judge = result.judge) {
        notes.push_back(!judge->agreement
                            ? "The judge was asked once for each output, so its own variance is unknown."
                            : fmt::format("The judge contradicted itself on {} of {}; two of its verdicts "
                                          "agree {} of the time. Equal outputs share its majority verdict, "
                                          "so this is not in the routes' variance.",
                                          judge->split, counted(judge->outputs, "distinct output"),
                                          percent(judge->agreement)));
    }
    return notes;
}

std::vector<std::string> run_notes(const Analysis& analysis) {
    std::vector<std::string> notes = analysis.baseline_notes;
    note_scope(analysis, notes);
    if (!analysis.design.is_whole())
        notes.push_back(
            fmt::format("This is only {}, and its metrics cover its own requests. "
                        "`isoprobe merge` gives the report of the whole run.",
                        analysis.design.shard->in_words()));
    std::ranges::copy(merge_notes(analysis), std::back_inserter(notes));
    note_vantages(analysis, notes);
    if (analysis.redacted)
        notes.emplace_back(
            "This is a redacted copy. It has no texts or logprobs, so findings that rest on them are "
            "missing.");
    if (analysis.design.experiments) {
        notes.push_back(fmt::format("This is a diagnosis: it sent {} of the {} requests in its budget.",
                                    analysis.requests, analysis.design.experiments->budget));
    }
    for (const std::string& fault : analysis.scoring_faults)
        notes.push_back("Scoring failed in " + fault + ".");
    if (analysis.state == RunState::Cancelled) {
        notes.push_back(analysis.cancelled_by.empty()
                            ? "This run was cancelled."
                            : "This run was stopped by " + printable(analysis.cancelled_by) + ".");
    }
    if (analysis.state == RunState::Unfinished)
        notes.emplace_back("This run has not finished: it is still going, or it was killed.");
    if (!analysis.untested_fallbacks.empty()) {
        notes.push_back(fmt::format("Fallbacks that were not tested: {}.",
                                    join(route_names(*analysis.suite, analysis.untested_fallbacks))));
    }
    return notes;
}

}  // namespace isoprobe
