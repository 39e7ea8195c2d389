#include "engine/analysis/causes/route_findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

std::size_t prompt_bytes(const Case& each) {
    std::size_t bytes = 0;
    for (const Message& message : each.messages) bytes += message.content.size();
    return bytes;
}

std::optional<PromptLimit> find_prompt_limit(const Replies& replies, int route) {
    constexpr int smallest_context = 256;
    std::map<int, std::vector<int>> cases_with;
    for (int index = 0; index < replies.cases(); ++index) {
        for (const Outcome& outcome : replies.outcomes(route, index)) {
            if (!outcome.ok() || outcome.prompt_tokens < smallest_context) continue;
            std::vector<int>& cases = cases_with[outcome.prompt_tokens];
            if (cases.empty() || cases.back() != index) cases.push_back(index);
        }
    }
    if (cases_with.empty()) return std::nullopt;
    const auto& [tokens, cases] =
        *std::ranges::max_element(cases_with, {}, [](const auto& entry) { return entry.second.size(); });
    const auto bytes_of = [&](int index) { return prompt_bytes(replies.eval().cases[index]); };
    const auto [shortest, longest] = std::ranges::minmax(cases, {}, bytes_of);
    // In a large dataset, prompts of different lengths share a count by chance, but not most long ones.
    const auto as_long = std::ranges::count_if(
        replies.eval().cases,
        [&, least = bytes_of(shortest)](const Case& each) { return prompt_bytes(each) >= least; });
    const bool is_limit = cases.size() >= 3 && 2 * std::ssize(cases) > as_long &&
                          bytes_of(longest) >= bytes_of(shortest) + 200 &&
                          bytes_of(longest) >= 2 * std::size_t(tokens);
    return is_limit ? std::optional(PromptLimit{tokens, cases}) : std::nullopt;
}

bool has_varying_reasoning(const Replies& replies, int route, int case_index) {
    const std::span outcomes = replies.outcomes(route, case_index);
    if (std::ranges::count(outcomes, 0, &Outcome::reasoning) == std::ssize(outcomes)) return false;
    std::set<std::int32_t> reasonings;
    for (const Outcome& outcome : outcomes) {
        if (outcome.has_output()) reasonings.insert(outcome.reasoning);
    }
    return reasonings.size() > 1 && tally(replies.forms(route, case_index)).size() == 1;
}

}  // namespace

void examine_records(const Replies& replies, RouteResult& route) {
    if (replies.eval().app) return;  // its cases hold no prompts
    route.prompt_limit = find_prompt_limit(replies, route.route);
    for (int index = 0; index < replies.cases(); ++index)
        route.cases_with_varying_reasoning += int{has_varying_reasoning(replies, route.route, index)};
}

std::optional<Cause> explain_by_grader(const Replies& replies, int route) {
    // isoprobe's own scorers give equal replies equal scores.
    if (replies.run().design.knows_requests()) return std::nullopt;
    Cause cause{CauseKind::Grader, {route}};
    int contradicted = 0, scored = 0;
    for (int index = 0; index < replies.cases(); ++index) {
        std::map<std::array<ValueId, 3>, std::array<int, 2>> fails_and_passes;
        for (const Outcome& outcome : replies.outcomes(route, index)) {
            if (!outcome.has_output() || !outcome.has_score()) continue;
            ++scored;
            ++fails_and_passes[{replies.form_of(outcome, Level::Bytes), outcome.text, outcome.finish_reason}]
                  .at(int{replies.passes(outcome)});
        }
        const int before = contradicted;
        for (const auto& [reply, counts] : fails_and_passes) contradicted += std::min(counts[0], counts[1]);
        if (contradicted > before) cause.detail.cases.push_back(index);
    }
    if (contradicted == 0) return std::nullopt;
    cause.evidence = fmt::format(
        "On {}, equal replies got different scores: some passed and some failed. That variance is the "
        "grader's, and not the model's. It changed the result of at least {} of {} replies.",
        counted(std::ssize(cause.detail.cases), "case"), contradicted, scored);
    return cause;
}

}  // namespace isoprobe
