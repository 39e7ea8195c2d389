#include "engine/analysis/sequential/sequential_result.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/causes/route_facts.h"
#include "engine/analysis/gate/agreement_rate.h"
#include "engine/analysis/gate/baseline_check.h"
#include "engine/analysis/sequential/watched_route.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

std::string group_fall_in_words(const CaseGroup& group, const std::string& kind, bool is_scored) {
    return fmt::format("the rate of its {} fell ({} of {} replies {}, against {} in the baseline)",
                       counted(group.cases, kind + " case"), group.counts.hits, group.counts.replies,
                       is_scored ? "passed" : "agreed",
                       percent(double(group.counts.old_hits) / group.counts.old_replies));
}

std::string regression_in_words(const Eval& eval, const SequentialFinding& finding) {
    std::vector<std::string> parts, names;
    names.reserve(finding.broken.size());
    for (const auto& [index, counts] : finding.broken) names.push_back(printable(eval.cases[index].name, 40));
    if (!names.empty())
        parts.push_back(fmt::format("{} {} {}", names.size() == 1 ? "case" : "cases", list_in_words(names),
                                    eval.is_scored() ? "broke" : "lost the usual answer"));
    if (finding.steady.fell) parts.push_back(group_fall_in_words(finding.steady, "steady", eval.is_scored()));
    if (finding.flaky.fell) parts.push_back(group_fall_in_words(finding.flaky, "flaky", eval.is_scored()));
    return join(parts, ", and ");
}

/// By the watched aspect that missed most often. A field says more than the whole reply.
ChangedCase with_worst_aspect(const UsualReplies& usual, const WatchedRoute& watched, ChangedCase changed) {
    std::vector<std::string> aspects = watched.aspects_now();
    if (aspects[0] == aspect::reply)
        aspects.insert(aspects.begin(), usual.aspects().begin() + 1, usual.aspects().end());
    const std::string worst = std::ranges::max(aspects, {}, [&](const std::string& name) {
        return std::ranges::count(watched.marks_in(name, changed.index), mark::miss);
    });
    const std::string marks = watched.marks_in(worst, changed.index);
    changed.is_new_answer = worst.starts_with(aspect::seen);
    changed.aspect = worst.substr(changed.is_new_answer ? 1 : 0);
    if (aspects.size() > 1) {
        const MarkCount was(baseline_marks(usual, worst, watched.route, changed.index)), now(marks);
        static_cast<CaseCounts&>(changed) = {was.hits, was.known, now.hits, now.known};
    }
    return with_texts(usual, watched.route, changed, marks);
}

/// The cases that missed the most, where their group fell.
void add_examples(const UsualReplies& usual, const WatchedRoute& watched, const std::vector<int>& group,
                  std::vector<ChangedCase>& cases) {
    constexpr std::size_t most_examples = 10;
    std::vector<ChangedCase> missed;
    for (const int index : group) {
        const MarkCount now(watched.marks(index));
        const PlannedCase& was = watched.plan.cases[index];
        const ChangedCase changed{{was.hits, was.replies, now.hits, now.known}, index};
        if (now.known > 0 && changed.fall() > 0 && std::ranges::count(cases, index, &ChangedCase::index) == 0)
            missed.push_back(changed);
    }
    std::ranges::stable_sort(missed, std::greater{},
                             [](const ChangedCase& each) { return each.fall() * each.replies; });
    missed.resize(std::min(missed.size(), most_examples));
    for (const ChangedCase& each : missed) cases.push_back(with_worst_aspect(usual, watched, each));
}

BaselineResult result_of(const UsualReplies& usual, const SequentialFinding& finding) {
    if (finding.outcome == SequentialFinding::Outcome::Passed)
        return {CheckResult::Held, "no regression was found"};
    if (finding.outcome == SequentialFinding::Outcome::Undecided)
        return {CheckResult::NotMade, finding.why_undecided};
    BaselineResult result{CheckResult::Broken, regression_in_words(usual.replies().eval(), finding)};
    const WatchedRoute watched(usual, finding.route);
    if (watched.aspects.empty()) return result;  // a redacted copy has no baseline
    for (const auto& [index, counts] : finding.broken)
        result.cases.push_back(with_worst_aspect(
            usual, watched, {{counts.old_hits, counts.old_replies, counts.hits, counts.replies}, index}));
    if (finding.steady.fell) add_examples(usual, watched, watched.plan.steady.cases, result.cases);
    if (finding.flaky.fell) add_examples(usual, watched, watched.plan.flaky.cases, result.cases);
    return result;
}

std::vector<std::string> changes_since_baseline(const UsualReplies& usual, const RouteResult& route) {
    std::vector<std::string> changes;
    if (route.ok == 0) return changes;
    for (const RecordedDifference& each : differences_from_baseline(usual, route.route))
        changes.push_back(each.sentence);
    return changes;
}

}  // namespace

void describe_sequential(const UsualReplies& usual, EvalResult& result) {
    const Run& run = usual.replies().run();
    SequentialResult& sequential = result.sequential.emplace(
        SequentialResult{run.design.pause_seconds, run.state == RunState::Finished});
    count_unshared_cases(usual.replies(), result);
    for (RouteResult& route : result.routes) {
        route.identical = route.pairwise_agreement = {};
        route.repeat_bound = route.new_case_bound = std::nullopt;
    }
    for (RoutePair& pair : result.pairs) {
        if (pair.finding == RoutePair::Finding::NotTestedYet) pair.finding = RoutePair::Finding::NotCompared;
    }
    for (const int index : routes_gated_in_sequence(run, result.eval)) {
        RouteResult& route = result.routes[result.column_of(index)];
        const auto stored = std::ranges::find_if(run.sequential, [&](const SequentialFinding& each) {
            return each.eval == result.eval && each.route == index;
        });
        const SequentialFinding finding =
            stored != run.sequential.end()
                ? *stored
                : SequentialFinding{.eval = result.eval, .route = index, .why_undecided = "was not decided"};
        route.against_baseline = result_of(usual, finding);
        sequential.routes.push_back({finding, route.planned, changes_since_baseline(usual, route)});
        sequential.requests += route.planned;
        sequential.fixed_requests += std::int64_t{usual.replies().cases()} * usual.replies().eval().rollouts;
    }
}

}  // namespace isoprobe
