#include "engine/analysis/gate/proposal.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

// Shares of replies that differ from the usual one.
constexpr double noisy_share = 0.1;
constexpr double hardly_repeats = 0.7;
/// A number that is further off than this is wrong, and not rounded otherwise.
constexpr double rounding_error = 0.01;

struct Strays {
    int replies = 0;
    int count = 0;
    int prose = 0;
    int texts = 0;
    std::vector<double> rounding_gaps;

    double share() const { return replies < 2 ? 0 : double(count) / replies; }
};

void note_stray(const std::string& usual, const std::string& value, bool is_field, Strays& strays) {
    ++strays.count;
    const Json theirs = is_field ? try_parse_json(usual).value_or(Json()) : Json(usual);
    const Json ours = is_field ? try_parse_json(value).value_or(Json()) : Json(value);
    const auto words = [](const Json& text) {
        return text.is_string() ? std::ranges::count(as_text(text), ' ') + 1 : 0;
    };
    strays.prose += int{words(ours) + words(theirs) >= (is_field ? 5 : 12)};
    strays.texts += int{ours.is_string()};
    if (!ours.is_number() || !theirs.is_number()) return;
    const double gap = std::abs(ours.get<double>() - theirs.get<double>());
    if (gap <= rounding_error * std::abs(theirs.get<double>())) strays.rounding_gaps.push_back(gap);
}

/// Within each route, since a route that is steadily different is no noise.
Strays find_strays(const UsualReplies& usual, const std::string& name) {
    const Replies& replies = usual.replies();
    Strays strays;
    for (int index = 0; index < replies.cases(); ++index) {
        const Poll poll = usual.poll(name, index);
        for (int route = 0; route < std::ssize(replies.suite().routes); ++route) {
            const Poll::Value commonest = poll.commonest_on(route);
            for (int rollout = 0; rollout < replies.rollouts() && commonest != nullptr; ++rollout) {
                const Poll::Value value = poll.value(route, rollout);
                if (value == nullptr || value == &Poll::no_answer) continue;
                ++strays.replies;
                if (value != commonest) note_stray(*commonest, *value, name != aspect::reply, strays);
            }
        }
    }
    return strays;
}

/// To one digit.
double rounded_up(double value) {
    const double unit = std::pow(10, std::floor(std::log10(value) + 1e-9));
    return parse_number(fmt::format("{:.1g}", std::ceil(value / unit - 1e-6) * unit)).value_or(value);
}

std::optional<FieldRule> rule_that_fits(const std::string& path, const Strays& strays) {
    if (strays.share() < noisy_share) return std::nullopt;
    if (std::ssize(strays.rounding_gaps) >= 0.8 * strays.count && std::ranges::max(strays.rounding_gaps) > 0)
        return FieldRule{.path = path, .tolerance = rounded_up(std::ranges::max(strays.rounding_gaps))};
    if (2 * strays.prose > strays.count) return FieldRule{.path = path, .by_meaning = true};
    // An amount or a list that never repeats is a finding, and nothing to ignore.
    const std::string name = lower_case(path);
    const bool is_bookkeeping =
        2 * strays.texts > strays.count ||
        std::ranges::any_of(std::array{"/id", "_id", "time", "stamp", "created", "_at", "_ms"},
                            [&](const char* ending) { return name.ends_with(ending); });
    return strays.share() >= hardly_repeats && is_bookkeeping
               ? std::optional(FieldRule{.path = path, .ignored = true})
               : std::nullopt;
}

}  // namespace

Proposal propose_settings(const UsualReplies& usual, const EvalResult& result) {
    const Eval& eval = usual.replies().eval();
    Proposal proposal;
    const auto is_noisy = [](const RouteResult& route) {
        return route.own_agreement.mean.value_or(1) <= 1 - noisy_share;
    };
    if (eval.is_scored() || eval.level == Level::Meaning || eval.level == Level::Actions ||
        (eval.app && eval.level == Level::Bytes) || usual.replies().suite().determinism.required ||
        std::ranges::none_of(result.routes, is_noisy))
        return proposal;
    if (usual.aspects().size() == 1) {
        const Strays strays = find_strays(usual, aspect::reply);
        if (eval.fields.empty() && strays.share() >= noisy_share && 2 * strays.prose > strays.count)
            proposal.level = Level::Meaning;
        return proposal;
    }
    for (const std::string& path : std::span(usual.aspects()).subspan(1)) {
        if (!usual.replies().comparer().is_exact(path)) continue;
        if (const std::optional<FieldRule> rule = rule_that_fits(path, find_strays(usual, path)))
            proposal.fields.push_back(*rule);
    }
    const auto differs_in_format = [&](const RouteResult& route) {
        return route.pairwise_agreement[Level::ParsedJson] > route.pairwise_agreement[eval.level];
    };
    if (eval.level != Level::ParsedJson &&
        (!proposal.fields.empty() || std::ranges::any_of(result.routes, differs_in_format)))
        proposal.level = Level::ParsedJson;
    return proposal;
}

}  // namespace isoprobe
