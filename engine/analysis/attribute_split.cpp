#include "engine/analysis/attribute_split.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/analysis/distributions.h"
#include "engine/base/text.h"
#include "engine/base/time.h"

namespace isoprobe {
namespace {

constexpr double split_significance = 0.01;

struct Sighting {
    std::int64_t time;
    int form;
    std::string value;
};
/// For each case, the replies that report the attribute, in rollout order.
using Sightings = std::vector<std::vector<Sighting>>;

bool has_several_values(const Replies& replies, const RouteResult& route, const std::string& attribute) {
    if (attribute != prompt_tokens_attribute)
        return route.served.contains(attribute) && route.served.at(attribute).size() > 1;
    for (int index = 0; index < replies.cases(); ++index) {
        const std::span<const Outcome> outcomes = replies.outcomes(route.route, index);
        if (std::ranges::adjacent_find(outcomes, std::not_equal_to(), &Outcome::prompt_tokens) !=
            outcomes.end())
            return true;
    }
    return false;
}

Sightings gather(const Replies& replies, int route, const std::string& attribute) {
    Sightings sightings(replies.cases());
    for (int index = 0; index < replies.cases(); ++index) {
        const std::span<const Outcome> outcomes = replies.outcomes(route, index);
        int shortest = std::numeric_limits<int>::max();
        for (const Outcome& outcome : outcomes) {
            if (outcome.prompt_tokens >= 0) shortest = std::min(shortest, outcome.prompt_tokens);
        }
        for (int rollout = 0; rollout < replies.rollouts(); ++rollout) {
            const Outcome& outcome = outcomes[rollout];
            std::string value = header(replies.run().attributes[outcome.served], attribute);
            // Counts compare across cases only as an excess over the case's own smallest.
            if (attribute == prompt_tokens_attribute && outcome.prompt_tokens >= 0)
                value = fmt::format("+{}", outcome.prompt_tokens - shortest);
            if (outcome.has_output() && !value.empty())
                sightings[index].push_back({outcome.started_us, replies.forms(route, index)[rollout], value});
        }
    }
    return sightings;
}

/// A sign test over disjoint pairs of consecutive replies, which a slow drift in both cannot fool.
/// A flip is a reply unlike its case's commonest.
std::optional<std::string> test_pairs_of_replies(const Sightings& sightings) {
    struct Count {
        int flipped = 0;
        int usual = 0;
    };
    std::map<std::string, Count> counts;
    for (const std::vector<Sighting>& replies : sightings) {
        // Ties go to the form seen first, so that the choice does not look at the attribute.
        std::map<int, int> seen;
        for (const Sighting& reply : replies) ++seen[reply.form];
        if (seen.size() < 2) continue;
        const int commonest =
            std::ranges::max(replies, {}, [&](const Sighting& reply) { return seen[reply.form]; }).form;
        for (std::size_t i = 0; i + 1 < replies.size(); i += 2) {
            const bool first_flips = replies[i].form != commonest;
            if (replies[i].value == replies[i + 1].value || first_flips == (replies[i + 1].form != commonest))
                continue;
            ++counts[replies[first_flips ? i : i + 1].value].flipped;
            ++counts[replies[first_flips ? i + 1 : i].value].usual;
        }
    }
    std::erase_if(counts, [](const auto& entry) { return entry.second.flipped + entry.second.usual < 7; });
    for (const auto& [value, count] : counts) {
        const double p = sign_test(count.flipped, count.usual) * static_cast<double>(counts.size());
        if (p > split_significance) continue;
        return fmt::format(
            "the unusual reply was the one with {} in {} of {} neighbouring pairs (p = {:.1g})",
            in_quotes(value), count.flipped, count.flipped + count.usual, p);
    }
    return std::nullopt;
}

/// The test above is blind where two backends take even shares, since neither reply is then the unusual
/// one, and where a value changed once. This asks whether the value decides the output outright, and how
/// likely that is if outputs fell on replies by chance. One case whose output changed once could be a
/// spell, so that alone is not enough.
std::optional<std::string> test_exact_split(const Sightings& sightings) {
    double chance = 1;
    int split_cases = 0;
    int changes = 0;
    for (const std::vector<Sighting>& replies : sightings) {
        std::map<std::string, int> form_of_value;
        std::map<int, int> sizes;
        for (std::size_t i = 0; i < replies.size(); ++i) {
            if (form_of_value.try_emplace(replies[i].value, replies[i].form).first->second != replies[i].form)
                return std::nullopt;
            ++sizes[replies[i].form];
            changes += i > 0 && replies[i].form != replies[i - 1].form ? 1 : 0;
        }
        if (sizes.size() < 2) continue;
        ++split_cases;
        double arrangements = 1;
        int placed = 0;
        for (const auto& [form, size] : sizes) arrangements *= combinations(placed += size, size);
        chance *= std::min(1.0, std::pow(double(sizes.size()), double(form_of_value.size())) / arrangements);
    }
    if (changes < 3 || chance > split_significance / 10) return std::nullopt;
    return fmt::format("each value gave one output of its own, on {}", counted(split_cases, "case"));
}

std::string describe_values(const Sightings& sightings) {
    std::map<std::string, std::pair<std::int64_t, std::int64_t>> spans;
    for (const std::vector<Sighting>& replies : sightings) {
        for (const Sighting& reply : replies) {
            auto& [first, last] = spans.try_emplace(reply.value, reply.time, reply.time).first->second;
            first = std::min(first, reply.time);
            last = std::max(last, reply.time);
        }
    }
    if (spans.size() == 2) {
        const auto [earlier, later] =
            std::minmax(*spans.begin(), *spans.rbegin(),
                        [](const auto& a, const auto& b) { return a.second < b.second; });
        if (earlier.second.second < later.second.first) {
            return fmt::format("it changed once, from {} to {} at {}, so it cannot be told from time",
                               in_quotes(earlier.first), in_quotes(later.first),
                               format_time(later.second.first, "%F %T UTC"));
        }
    }
    std::vector<std::string> values;
    for (auto span = spans.begin(); span != spans.end() && values.size() < 4; ++span)
        values.push_back(in_quotes(span->first));
    return "its values were " + join(values) + (spans.size() > values.size() ? " and more" : "");
}

}  // namespace

std::vector<AttributeSplit> find_attribute_splits(const Replies& replies, const RouteResult& route) {
    std::vector<AttributeSplit> splits;
    for (const char* attribute : {"model", prompt_tokens_attribute, "fingerprint", "upstream", "region"}) {
        if (!has_several_values(replies, route, attribute)) continue;
        const Sightings sightings = gather(replies, route.route, attribute);
        std::optional<std::string> evidence = test_exact_split(sightings);
        if (!evidence) evidence = test_pairs_of_replies(sightings);
        if (evidence) splits.push_back({attribute, *evidence + "; " + describe_values(sightings)});
    }
    return splits;
}

}  // namespace isoprobe
