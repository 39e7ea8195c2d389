#include "engine/analysis/variance/agreement.h"

#include <algorithm>

#include "engine/analysis/gate/usable_replies.h"

namespace isoprobe {
namespace {

struct Agreement {
    int compared = 0;  // cases with two replies or more: a lone reply agrees with nothing
    int identical = 0;
    double matching_pairs = 0;
};

Agreement agreement_at(const Replies& replies, int route, Level level) {
    Agreement agreement;
    for (int index = 0; index < replies.cases(); ++index) {
        const std::vector<Tally> variants = tally(replies.forms(route, index, level));
        double total = 0;
        double matching = 0;
        for (const Tally& variant : variants) {
            total += variant.count;
            matching += variant.count * (variant.count - 1.0);
        }
        if (total < 2) continue;
        ++agreement.compared;
        agreement.identical += variants.size() == 1 ? 1 : 0;
        agreement.matching_pairs += matching / (total * (total - 1));
    }
    return agreement;
}

/// Equal nothings show nothing: the route never answered, or a case's token cap always went before any text.
bool is_mute(const Replies& replies, int route) {
    const Run& run = replies.run();
    const auto answers = [&](const Outcome& outcome) { return has_answer(run, outcome); };
    const auto ended_by_itself = [&](const Outcome& outcome) {
        return outcome.has_output() && run.texts[outcome.finish_reason] != "length";
    };
    bool has_answered = false;
    for (int index = 0; index < replies.cases(); ++index) {
        const std::span<const Outcome> outcomes = replies.outcomes(route, index);
        if (std::ranges::any_of(outcomes, answers)) {
            has_answered = true;
        } else if (std::ranges::none_of(outcomes, ended_by_itself)) {
            return true;
        }
    }
    return !has_answered;
}

bool share_logprobs(const Replies& replies, const std::vector<int>& routes) {
    for (int index = 0; index < replies.cases(); ++index) {
        ValueId shared = 0;
        for (const int route : routes) {
            for (const Outcome& outcome : replies.outcomes(route, index)) {
                if (!outcome.ok()) continue;
                if (outcome.logprobs == 0 || (shared != 0 && outcome.logprobs != shared)) return false;
                shared = outcome.logprobs;
            }
        }
    }
    return true;
}

}  // namespace

void measure_agreement(const Replies& replies, RouteResult& result) {
    for (const Level level :
         {Level::Bytes, Level::ParsedJson, Level::Answer, Level::Actions, Level::Meaning}) {
        if (level == Level::Actions && !replies.has_actions()) continue;
        if (level == Level::Meaning && !replies.eval().groups_replies()) return;
        const Agreement agreement = agreement_at(replies, result.route, level);
        if (agreement.compared == 0) return;
        result.identical[level] = double(agreement.identical) / agreement.compared;
        result.pairwise_agreement[level] = agreement.matching_pairs / agreement.compared;
        if (level != replies.eval().compared_level()) continue;
        result.varying_cases = agreement.compared - agreement.identical;
        if (result.varying_cases > 0) {
            result.stability = Stability::Varying;
        } else if (agreement.compared == replies.cases() && result.unjudged == 0 &&
                   !is_mute(replies, result.route)) {
            result.stability = Stability::Stable;
            if (!result.evidence.doubt.empty()) continue;
            result.repeat_bound = std::min(1.0, 3.0 / (result.ok - replies.cases()));
            result.new_case_bound = std::min(1.0, 3.0 / (replies.cases() - result.evidence.warm_cases));
        }
    }
}

std::vector<int> unequal_cases(const Replies& replies, int first, int second) {
    std::vector<int> cases;
    for (int index = 0; index < replies.cases(); ++index) {
        // A stable route's one form is above `missing`.
        if (std::ranges::max(replies.forms(first, index)) != std::ranges::max(replies.forms(second, index)))
            cases.push_back(index);
    }
    return cases;
}

void group_routes(const Replies& replies, EvalResult& result) {
    std::vector<std::vector<int>>& groups = result.compatible;
    for (const RouteResult& route : result.routes) {
        if (route.stability != Stability::Stable) continue;
        auto group = std::ranges::find_if(groups, [&](const auto& members) {
            return unequal_cases(replies, members[0], route.route).empty();
        });
        (group == groups.end() ? groups.emplace_back() : *group).push_back(route.route);
    }
    std::ranges::stable_sort(groups, std::greater{}, [&](const std::vector<int>& members) {
        const bool is_vouched_for = replies.run().design.is_audit() && result.audit &&
                                    result.audit->vouches_for(replies.suite().routes[members[0]].name);
        return std::tuple(is_vouched_for, members.size(),
                          result.of_route(members[0]).pass_rate.mean.value_or(0));
    });
    result.largest_group_tied = groups.size() > 1 && groups[0].size() == groups[1].size();
    result.allowed_share_logprobs = !groups.empty() && share_logprobs(replies, groups[0]);
    for (const RouteResult& route : result.routes) {
        if (route.stability == Stability::Unknown) {
            result.unknown.push_back(route.route);
        } else if (groups.empty() || std::ranges::count(groups[0], route.route) == 0) {
            result.divergent.push_back(route.route);
        }
    }
}

}  // namespace isoprobe
