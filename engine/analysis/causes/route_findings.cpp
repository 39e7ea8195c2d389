#include "engine/analysis/causes/route_findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

std::vector<BackendResult> measure_backends(const Replies& replies, const RouteResult& route) {
    constexpr std::size_t most_values = 64;
    struct Count {
        int replies = 0, scored = 0, passes = 0, compared = 0, agreed = 0;
    };
    std::map<std::pair<std::string, std::string>, Count> counts;
    const std::vector<Outcome>& cells = replies.run().grids[replies.eval_index()][route.route].cells;
    for (const auto& [attribute, values] : route.served) {
        for (std::size_t cell = 0; cell < cells.size() && values.size() > 1 && values.size() <= most_values;
             ++cell) {
            const Attributes& served = replies.run().attributes[cells[cell].served];
            if (!cells[cell].ok() || !served.contains(attribute)) continue;
            Count& count = counts[{attribute, served.at(attribute)}];
            ++count.replies;
            count.scored += int{cells[cell].has_score()};
            count.passes += int{replies.passes(cells[cell])};
            count.compared += int{route.agreement_marks[cell] != mark::unknown};
            count.agreed += int{route.agreement_marks[cell] == mark::hit};
        }
    }
    const auto share = [](int hits, int total) { return total == 0 ? Metric() : double(hits) / total; };
    std::vector<BackendResult> backends;
    backends.reserve(counts.size());
    for (const auto& [key, count] : counts)
        backends.push_back({key.first, key.second, count.replies, share(count.passes, count.scored),
                            share(count.agreed, count.compared)});
    std::ranges::stable_sort(backends, {}, [](const BackendResult& each) {
        return std::pair(std::string_view(each.attribute), -each.replies);
    });
    return backends;
}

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
    // In a large dataset some prompts of different lengths share a count by chance, but not most of the long
    // ones.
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
    route.backends = measure_backends(replies, route);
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
            ++fails_and_passes[{outcome.text, outcome.tool_calls, outcome.finish_reason}].at(
                int{replies.passes(outcome)});
        }
        const int before = contradicted;
        for (const auto& [reply, counts] : fails_and_passes) contradicted += std::min(counts[0], counts[1]);
        if (contradicted > before) cause.detail.cases.push_back(index);
    }
    if (contradicted == 0) return std::nullopt;
    cause.evidence = fmt::format(
        "On {}, equal replies got different scores: some passed and some failed. That variance is the "
        "grader's, "
        "and not the model's. It changed the result of at least {} of {} replies.",
        counted(std::ssize(cause.detail.cases), "case"), contradicted, scored);
    return cause;
}

}  // namespace isoprobe
