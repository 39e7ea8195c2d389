#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/causes/causes.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

Fork fork_of_formats(const Replies& replies, const std::vector<int>& routes, int index) {
    std::vector<std::pair<int, const Outcome*>> unlike;
    for (const int route : routes) {
        for (const Outcome& outcome : replies.outcomes(route, index)) {
            if (!outcome.has_output() || unlike.size() == 2) continue;
            if (unlike.empty() ||
                replies.form_of(outcome, Level::Bytes) != replies.form_of(*unlike[0].second, Level::Bytes))
                unlike.emplace_back(route, &outcome);
        }
    }
    const auto name = [&](std::size_t which) {
        return unlike[0].first == unlike[1].first ? std::array{"one reply", "another"}.at(which)
                                                  : replies.suite().routes[unlike[which].first].name;
    };
    return {index,
            {name(0), name(1)},
            {replies.variant_of(*unlike[0].second, Level::Bytes),
             replies.variant_of(*unlike[1].second, Level::Bytes)}};
}

}  // namespace

std::optional<Cause> explain_by_format(const Replies& replies, const std::vector<int>& routes) {
    Cause cause{CauseKind::FormatOnly, routes};
    std::vector<int>& cases = cause.detail.cases;
    int differing = 0;
    int same_json = 0;
    for (int index = 0; index < replies.cases(); ++index) {
        const auto variants_at = [&](Level level) {
            std::vector<int> forms;
            for (const int route : routes)
                std::ranges::copy(replies.forms(route, index, level), std::back_inserter(forms));
            return tally(forms).size();
        };
        if (variants_at(Level::Bytes) < 2) continue;
        ++differing;
        const bool is_same_json = variants_at(Level::ParsedJson) == 1;
        same_json += int{is_same_json};
        if (is_same_json || variants_at(Level::Answer) == 1) cases.push_back(index);
    }
    if (cases.empty()) return std::nullopt;
    const bool all_json = same_json == std::ssize(cases);
    const std::string agreeing =
        all_json ? "parsed JSON" : (same_json == 0 ? "answer" : "parsed JSON or the answer");
    const std::string level = all_json ? "json" : "answer";
    cause.evidence =
        fmt::format("On {} of the {} whose bytes differ, the {} is the same{} case {}.", cases.size(),
                    counted(differing, "case"), agreeing, cases.size() == 1 ? ":" : ", as in",
                    printable(replies.eval().cases[cases[0]].name, 40));
    cause.remedy =
        replies.eval().level >= level_named(level)
            ? "None needed at this level, unless something downstream compares bytes."
            : fmt::format("Set `level: {}` if nothing downstream depends on the exact bytes.", level);
    cause.detail.fork = fork_of_formats(replies, routes, cases[0]);
    return cause;
}

}  // namespace isoprobe
