#include "engine/workflows/audit_suite.h"

#include <fmt/format.h>
#include <algorithm>

#include "engine/base/random.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

constexpr int reply_tokens = 32, usual_tokens_read = 27;

constexpr std::string_view question_forms =
    "Write a short story about {}.|Explain {} to a child.|What is surprising about {}?|Write a poem about "
    "{}.|"
    "Give three tips on {}.|How might {} change in the future?|Invent a riddle about {}.|What do people get "
    "wrong about {}?|"
    "Write a letter to a friend about {}.|Argue against {}.|Write an advertisement for {}.|Tell a joke about "
    "{}.|"
    "Describe a dream about {}.|Write a dialogue about {}.|Tell me the history of {}.|Why would someone "
    "study {}?|"
    "Suggest a business idea around {}.|Write a news report on {}.|Describe {} without naming it.|Write a "
    "diary entry about {}.";
constexpr std::string_view question_subjects =
    "lighthouses|baking bread|chess|volcanoes|night trains|beekeeping|old maps|jazz|the deep sea|gardening|"
    "glaciers|bicycles|libraries|the moon|pottery|deserts|bridges|tea|migrating "
    "birds|clocks|sailing|mushrooms|"
    "robots|rainforests|photography|knitting|comets|street "
    "markets|wolves|programming|rivers|castles|chocolate|"
    "thunderstorms|mountain climbing|languages|solar power|museums|whales|carpentry|islands|the violin|caves|"
    "postage stamps|sleep|windmills|coral reefs|running|mirrors|ants";

}  // namespace

Suite audit_suite(const Suite& suite, const std::string& reference, int tokens, std::uint64_t seed) {
    Eval eval{.name = "audit",
              .sampling = {{{"temperature", "0"}, {"max_tokens", std::to_string(reply_tokens)}}},
              .rollouts = 2};
    for (const std::string_view form : split(question_forms, '|')) {
        for (const std::string_view subject : split(question_subjects, '|'))
            eval.cases.push_back(
                {std::to_string(eval.cases.size() + 1), {{"user", replace_all(form, "{}", subject)}}});
    }
    Random(seed).shuffle(eval.cases);
    eval.cases.resize(std::clamp<std::size_t>(tokens / usual_tokens_read, 1, eval.cases.size()));
    Suite made{.function = suite.function, .version = suite.version, .evals = {std::move(eval)}};
    for (Route route : suite.routes) {
        if (route.name == reference || route.is_plain_http()) continue;
        // What a route takes out with null stays out, since it would refuse that.
        std::erase_if(route.sampling.values, [](const auto& entry) { return entry.second != "null"; });
        route.fallback = false;
        made.routes.push_back(std::move(route));
    }
    return made;
}

}  // namespace isoprobe
