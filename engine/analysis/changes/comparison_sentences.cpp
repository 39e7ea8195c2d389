#include "engine/analysis/changes/comparison_sentences.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/scoring/eval_baseline.h"

namespace isoprobe {

namespace {

std::string from_to(const OldAndNew<Metric>& metrics) {
    return percent(metrics.before) + " → " + percent(metrics.after);
}

std::string pass_rate_change(const RouteComparison& route, double p_fell) {
    const std::string beyond =
        fmt::format("{} beyond the noise, p = {:.2g}", route.fell ? "a fall" : "a rise",
                    route.fell ? p_fell : 1 - p_fell);
    const std::string rise = route.single_rollout ? "a rise beyond the noise" : beyond;
    return fmt::format("pass rate {} ({})", from_to(route.pass_rate),
                       route.fell ? beyond : (route.rose ? rise : "within the noise"));
}

std::string agreement_change(const RouteComparison& route) {
    std::string tested = route.may_be_spell ? "not judged" : "no fall beyond the noise";
    if (route.flakier)
        tested = fmt::format("flakier beyond the noise, p = {:.2g}", route.p_flakier.value_or(0));
    if (!route.p_flakier) tested = "too few rollouts to test";
    return fmt::format("{}agreement {} ({})", route.answers ? "pairwise " : "", from_to(route.agreement),
                       tested);
}

}  // namespace

std::string comparison_sentence(const RouteComparison& route) {
    if (route.cases == 0) return "no case was answered in both runs";
    std::vector<std::string> parts;
    if (route.lacks_cases())
        parts.push_back(
            fmt::format("only {} of {} cases were answered in both runs", route.cases, route.wanted_cases));
    if ((route.may_be_spell || route.has_collapsed) && route.pass_rate.after) {
        parts.push_back("pass rate " + from_to(route.pass_rate));
    } else if (route.p_fell) {
        parts.push_back(pass_rate_change(route, *route.p_fell));
    }
    if (!route.spells.empty() && (!route.may_be_spell || route.broken_cases() == 0))
        parts.push_back(route.spells);
    if (route.broken_cases() > 0)
        parts.insert(parts.begin(), counted(route.broken_cases(), "case") + " broke beyond chance");
    if (route.answers) parts.push_back(route.answers->sentence);
    if (route.agreement.before || route.agreement.after) parts.push_back(agreement_change(route));
    if (route.single_rollout)
        parts.emplace_back("only first rollouts could be compared, which a burst can mislead");
    if (route.lost_cases > 0)
        parts.push_back("every request now fails on " + counted(route.lost_cases, "case"));
    if (!route.vacuity.empty()) parts.push_back("it " + route.vacuity);
    if (route.scored_once) parts.emplace_back("only one run has scores");
    if (route.incomplete) parts.emplace_back("a run lacks over 2% of its replies, or did not finish");
    if (route.other_scorer)
        parts.emplace_back(
            "the runs have different scorers or extract rules (`isoprobe score OLD SUITE` makes them alike)");
    if (route.too_small) parts.emplace_back("there are too few replies for any fall to show");
    return parts.empty() ? "there is too little to compare" : join(parts, "; ");
}

std::string changes_sentence(const std::vector<Change>& changes) {
    if (changes.empty()) return "Nothing that the runs record has changed";
    std::vector<std::string> descriptions(changes.size());
    std::ranges::transform(changes, descriptions.begin(), &Change::description);
    return "What changed with it: " + join(descriptions, "; ");
}

std::string coverage_sentence(const EvalComparison& eval) {
    std::vector<std::string> parts;
    if (eval.unshared_cases.before > 0)
        parts.push_back(counted(eval.unshared_cases.before, "case") + " only in the old run");
    if (eval.unshared_cases.after > 0)
        parts.push_back(counted(eval.unshared_cases.after, "case") + " only in the new run");
    if (!eval.new_routes.empty())
        parts.push_back("routes that the old run lacks (" + join(eval.new_routes) + ")");
    return parts.empty() ? "" : "Not compared: " + list_in_words(parts) + ".";
}

std::string changed_case_line(const std::string& name, const ChangedCase& changed) {
    if (changed.aspect == aspect::pass && changed.before == changed.after && !changed.before.empty())
        return fmt::format(
            "Case {}: the reply is still {}, but now fails. Check whether its expected answer changed.",
            printable(name, 40), in_quotes(changed.before, 160));
    const bool is_field = changed.aspect.starts_with('/');
    TwoTexts texts = changed.conflict.value_or(TwoTexts{changed.before, changed.after});
    // Long replies are shown from shortly before their first difference.
    const std::size_t shared = std::ranges::mismatch(texts[0], texts[1]).in1 - texts[0].begin();
    for (std::string& text : texts) {
        if (shared > 80) text = "…" + text.substr(character_start(text, shared - 40));
        text = text.empty() ? "nothing"
                            : (is_field && !changed.conflict ? printable(text, 160) : in_quotes(text, 160));
    }
    if (changed.is_new_answer)
        return fmt::format("Case {}{}: {} → {} ({} of {} replies are of a kind that the baseline never had).",
                           printable(name, 40), is_field ? ", " + printable(changed.aspect, 80) : "",
                           texts[0], texts[1], changed.replies - changed.hits, changed.replies);
    return fmt::format("Case {}{}: {} → {} ({} of {} replies {}; {} of {} did in the baseline).",
                       printable(name, 40), is_field ? ", " + printable(changed.aspect, 80) : "", texts[0],
                       texts[1], changed.hits, changed.replies,
                       changed.aspect == aspect::pass ? "pass" : "agree", changed.old_hits,
                       changed.old_replies);
}

std::vector<std::string> moved_case_lines(const RouteComparison& route) {
    std::vector<std::string> broke, fell, others, lines;
    for (const MovedCase& moved : route.moved) {
        if (moved.broke()) {
            broke.push_back(printable(moved.name, 60));
        } else {
            (moved.is_beyond_chance ? fell : others)
                .push_back(fmt::format("{} ({}/{} → {}/{})", printable(moved.name, 60), moved.passes.before,
                                       moved.replies.before, moved.passes.after, moved.replies.after));
        }
    }
    for (std::size_t index = 0; index < std::min(route.changed_names.size(), most_changed_cases_listed);
         ++index)
        lines.push_back(changed_case_line(route.changed_names[index], route.answers->cases[index]));
    if (route.changed_names.size() > most_changed_cases_listed)
        lines.push_back(counted(std::ssize(route.changed_names), "case") +
                        " changed in all; --json lists them.");
    if (!broke.empty()) lines.push_back("From always passing to always failing: " + join(broke) + ".");
    if (!fell.empty()) lines.push_back("Fell beyond chance: " + printable(join(fell), 600) + ".");
    if (!others.empty()) lines.push_back("Moved by half or more: " + printable(join(others), 600) + ".");
    return lines;
}

}  // namespace isoprobe
