#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/causes/reply_signs.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// Replies to one case that differ in bytes and agree at a looser level.
struct Reformatting {
    Level level = Level::ParsedJson;
    int form = Replies::missing;                          // what they agree on
    std::vector<std::pair<int, const Outcome*>> example;  // two of them, with their routes
};

std::optional<Reformatting> reformatting_at(const Replies& replies, const std::vector<int>& routes, int index,
                                            Level level) {
    std::vector<int> forms;
    for (const int route : routes)
        std::ranges::copy(replies.forms(route, index, level), std::back_inserter(forms));
    const std::vector<Tally> counts = tally(forms);
    if (counts.empty()) return std::nullopt;
    const Tally leader = std::ranges::max(counts, {}, &Tally::count);
    if (2L * leader.count <= std::ssize(forms) - std::ranges::count(forms, Replies::missing))
        return std::nullopt;
    Reformatting found{level, leader.form};
    for (std::size_t place = 0; place < forms.size(); ++place) {
        const int route = routes[place / replies.rollouts()];
        const Outcome& outcome = replies.outcomes(route, index)[place % replies.rollouts()];
        if (forms[place] != leader.form) continue;
        if (found.example.empty() ||
            replies.form_of(outcome, Level::Bytes) != replies.form_of(*found.example[0].second, Level::Bytes))
            found.example.emplace_back(route, &outcome);
        if (found.example.size() == 2) return found;
    }
    return std::nullopt;
}

Fork fork_of_formats(const Replies& replies, int index, const Reformatting& found) {
    const auto name = [&](std::size_t which) {
        return found.example[0].first == found.example[1].first
                   ? std::array{"one reply", "another"}.at(which)
                   : replies.suite().routes[found.example[which].first].name;
    };
    return {index,
            {name(0), name(1)},
            {replies.variant_of(*found.example[0].second, Level::Bytes),
             replies.variant_of(*found.example[1].second, Level::Bytes)}};
}

}  // namespace

std::optional<ReplySign> find_format_differences(const Replies& replies, const std::vector<int>& routes) {
    ReplySign sign{Claim(std::size_t(replies.cases()) * replies.rollouts())};
    std::vector<int>& cases = sign.detail.cases;
    int same_json = 0;
    for (int index = 0; index < replies.cases(); ++index) {
        const int first = replies.forms(routes[0], index, Level::Bytes)[0];
        if (std::ranges::all_of(routes, [&](int route) {
                return std::ranges::count(replies.forms(route, index, Level::Bytes), first) ==
                       replies.rollouts();
            }))
            continue;
        std::optional<Reformatting> found = reformatting_at(replies, routes, index, Level::ParsedJson);
        if (!found) found = reformatting_at(replies, routes, index, Level::Answer);
        if (!found) continue;
        cases.push_back(index);
        same_json += int{found->level == Level::ParsedJson};
        if (!sign.detail.fork) sign.detail.fork = fork_of_formats(replies, index, *found);
        for (int rollout = 0; rollout < replies.rollouts() && replies.eval().level < found->level; ++rollout)
            sign.replies[std::size_t(index) * replies.rollouts() + rollout] =
                double(replies.forms(routes[0], index, found->level)[rollout] == found->form);
    }
    if (cases.empty()) return std::nullopt;
    const bool all_json = same_json == std::ssize(cases);
    sign.detail.attributes = {name_of(all_json ? Level::ParsedJson : Level::Answer)};
    sign.evidence =
        fmt::format("On {}, some replies differ in their bytes but have the same {}, as in case {}.",
                    counted(std::ssize(cases), "case"),
                    all_json ? "parsed JSON" : (same_json == 0 ? "answer" : "parsed JSON or answer"),
                    printable(replies.eval().cases[cases[0]].name, 40));
    return sign;
}

std::optional<ReplySign> find_reformatted_replies(const CaseTexts& texts, int route) {
    return find_format_differences(texts.replies(), {route});
}

}  // namespace isoprobe
