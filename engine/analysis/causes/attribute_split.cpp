#include "engine/analysis/causes/attribute_split.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/analysis/causes/attributes.h"
#include "engine/analysis/statistics/distributions.h"
#include "engine/base/text.h"
#include "engine/base/time.h"

namespace isoprobe {
namespace {

constexpr double split_significance = 0.01;
constexpr std::size_t most_values_listed = 8;

struct Labelled {
    const Outcome* outcome;
    int form;
    std::string_view value;
    bool flips = false;  ///< it is unlike its case's commonest
};
/// For each case, the replies that report one attribute.
using Labelling = std::vector<std::vector<Labelled>>;

Labelling label(const Replies& replies, const RepliesByCase& by_case, const Attribute& attribute) {
    Labelling labelling(by_case.size());
    for (std::size_t index = 0; index < by_case.size(); ++index) {
        std::map<int, int> seen;
        for (std::size_t i = 0; i < by_case[index].size(); ++i) {
            if (attribute.values[index][i].empty()) continue;
            const int form = replies.form_of(*by_case[index][i], replies.eval().compared_level());
            if (form == Replies::missing) continue;
            labelling[index].push_back({by_case[index][i], form, attribute.values[index][i]});
            ++seen[form];
        }
        if (seen.empty()) continue;
        // Ties go to the form seen first, so that the choice does not look at the attribute.
        const int commonest = std::ranges::max(labelling[index], {}, [&](const Labelled& reply) {
                                  return seen[reply.form];
                              }).form;
        for (Labelled& reply : labelling[index]) reply.flips = reply.form != commonest;
    }
    return labelling;
}

struct SplitTest {
    bool exact = false;
    double p = 1;
    std::string summary;
};

/// A sign test over disjoint pairs of consecutive replies, which a slow drift in both cannot fool.
std::optional<SplitTest> test_pairs_of_replies(const Labelling& labelling) {
    struct Count {
        int flipped = 0;
        int usual = 0;
    };
    std::map<std::string_view, Count> counts;
    for (const std::vector<Labelled>& replies : labelling) {
        for (std::size_t i = 0; i + 1 < replies.size(); i += 2) {
            if (replies[i].value == replies[i + 1].value || replies[i].flips == replies[i + 1].flips)
                continue;
            ++counts[replies[replies[i].flips ? i : i + 1].value].flipped;
            ++counts[replies[replies[i].flips ? i + 1 : i].value].usual;
        }
    }
    std::erase_if(counts, [](const auto& entry) { return entry.second.flipped + entry.second.usual < 7; });
    for (const auto& [value, count] : counts) {
        const double p = sign_test(count.flipped, count.usual) * static_cast<double>(counts.size());
        if (p > split_significance) continue;
        return SplitTest{
            false, p,
            fmt::format("the unusual reply was the one with {} in {} of {} neighbouring pairs (p = {:.1g})",
                        in_quotes(value), count.flipped, count.flipped + count.usual, p)};
    }
    return std::nullopt;
}

/// The test above is blind where two backends take even shares, since neither reply is then the unusual
/// one, and where a value changed once. This asks whether the value decides the output entirely, and how
/// likely that is if outputs fell on replies by chance. One case whose output changed once could be a
/// burst, so that alone is not enough.
std::optional<SplitTest> test_exact_split(const Labelling& labelling) {
    double chance = 1;
    int split_cases = 0;
    int changes = 0;
    for (const std::vector<Labelled>& replies : labelling) {
        std::map<std::string_view, int> form_of_value;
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
    return SplitTest{true, chance,
                     "each value gave one output of its own, on " + counted(split_cases, "case")};
}

/// Empty unless there are two values, one after the other.
std::string describe_single_change(const Labelling& labelling) {
    std::map<std::string_view, std::pair<std::int64_t, std::int64_t>> spans;
    for (const Labelled& reply : flattened(labelling)) {
        const std::int64_t time = reply.outcome->started_us;
        auto& [first, last] = spans.try_emplace(reply.value, time, time).first->second;
        first = std::min(first, time);
        last = std::max(last, time);
    }
    if (spans.size() != 2) return "";
    const auto [earlier, later] = std::minmax(
        *spans.begin(), *spans.rbegin(), [](const auto& a, const auto& b) { return a.second < b.second; });
    if (earlier.second.second >= later.second.first) return "";
    return fmt::format("it changed once, from {} to {} at {}, so it cannot be told from time",
                       in_quotes(earlier.first), in_quotes(later.first),
                       format_time(later.second.first, "%F %T UTC"));
}

Evidence evidence_of(const Replies& replies, const Labelling& labelling) {
    Evidence evidence{"replies unlike their case's commonest"};
    std::map<std::string_view, Arm> by_value;
    for (int index = 0; index < std::ssize(labelling); ++index) {
        const std::vector<Labelled>& seen = labelling[index];
        const auto usual = std::ranges::find(seen, false, &Labelled::flips);
        for (const Labelled& reply : seen) {
            ++by_value[reply.value].total;
            by_value[reply.value].changed += int{reply.flips};
            if (!reply.flips || reply.value == usual->value) continue;
            if (evidence.cases.empty() || evidence.cases.back() != index) evidence.cases.push_back(index);
            if (evidence.fork) continue;
            const Level level = replies.eval().compared_level();
            evidence.fork = {
                index,
                {std::string(usual->value), std::string(reply.value)},
                {replies.variant_of(*usual->outcome, level), replies.variant_of(*reply.outcome, level)}};
        }
    }
    for (const auto& [value, arm] : by_value)
        evidence.arms.push_back({std::string(value), arm.total, arm.changed});
    std::ranges::stable_sort(evidence.arms, std::greater{}, &Arm::total);
    evidence.arms.resize(std::min(evidence.arms.size(), most_values_listed));
    return evidence;
}

/// Whether, within each case, the value of `one` settles that of `other`.
bool settles(const Attribute& one, const Attribute& other) {
    for (std::size_t index = 0; index < one.values.size(); ++index) {
        std::map<std::string_view, std::string_view> settled;
        for (std::size_t i = 0; i < one.values[index].size(); ++i) {
            const std::string& value = other.values[index][i];
            if (settled.try_emplace(one.values[index][i], value).first->second != value) return false;
        }
    }
    return true;
}

/// Whether equal outputs follow each other more than chance allows: a runs test, summed over the cases.
std::optional<AttributeSplit> split_by_time(const Replies& replies, const RepliesByCase& by_case) {
    double excess = 0;
    double variance = 0;
    int stretches = 0;
    int total = 0;
    for (std::vector<const Outcome*> outcomes : by_case) {
        std::erase_if(outcomes, [](const Outcome* outcome) { return outcome->started_us == 0; });
        std::ranges::stable_sort(outcomes, {}, &Outcome::started_us);
        std::vector<int> forms;
        forms.reserve(outcomes.size());
        for (const Outcome* outcome : outcomes)
            forms.push_back(replies.form_of(*outcome, replies.eval().compared_level()));
        std::erase(forms, Replies::missing);
        const std::vector<Tally> variants = tally(forms);
        if (variants.size() < 2) continue;
        const auto n = static_cast<double>(forms.size());
        double pairs = 0;
        double triples = 0;
        for (const Tally& variant : variants) {
            pairs += variant.count * (variant.count - 1.0);
            triples += variant.count * (variant.count - 1.0) * (variant.count - 2);
        }
        const auto unbroken = static_cast<int>(std::unique(forms.begin(), forms.end()) - forms.begin());
        excess += n - unbroken - pairs / n;
        variance += (pairs * (n - 3) + pairs * pairs / n - 2 * triples) / (n * (n - 1));
        stretches += unbroken;
        total += static_cast<int>(n);
    }
    // The normal law is rough for few replies, so the bar is high.
    if (excess < 5 || excess < 3.5 * std::sqrt(std::max(0.0, variance))) return std::nullopt;
    return AttributeSplit{
        CauseKind::NotObservable,
        fmt::format(
            "Outputs go with time: {} replies fall in {} unbroken stretches, where chance would give {:.0f}. "
            "So what decides them lasts from one request to the next, as a server's state does.",
            total, stretches, stretches + excess),
        {.attributes = {"time"}}};
}

AttributeSplit describe_split(const Replies& replies, const Attribute& attribute, const Labelling& labelling,
                              const SplitTest& test) {
    AttributeSplit split{attribute.suggests, {}, evidence_of(replies, labelling)};
    split.detail.p = test.p;
    split.detail.attributes = {attribute.name};
    std::string values = describe_single_change(labelling);
    if (values.empty()) {
        std::vector<std::string> counts;
        for (const Arm& arm : split.detail.arms)
            counts.push_back(fmt::format("{} ×{}", in_quotes(arm.name, 80), arm.total));
        counts.resize(std::min<std::size_t>(counts.size(), 4));
        values = "its values were " + join(counts) + (split.detail.arms.size() > 4 ? " and more" : "");
    } else {
        split.detail.attributes.emplace_back("time");
    }
    split.summary = fmt::format("Outputs split by {}: {}; {}.", attribute.phrase, test.summary, values);
    return split;
}

}  // namespace

RepliesByCase measured_replies(const Replies& replies, int route) {
    RepliesByCase by_case(replies.cases());
    for (int index = 0; index < replies.cases(); ++index) {
        for (const Outcome& outcome : replies.outcomes(route, index)) {
            if (outcome.has_output()) by_case[index].push_back(&outcome);
        }
    }
    return by_case;
}

std::vector<AttributeSplit> find_attribute_splits(const Replies& replies, const RepliesByCase& by_case) {
    struct Found {
        const Attribute* attribute;
        bool exact;
        AttributeSplit split;
    };
    const std::vector<Attribute> attributes = varying_attributes(replies, by_case);
    std::vector<Found> found;
    for (const Attribute& attribute : attributes) {
        const Labelling labelling = label(replies, by_case, attribute);
        std::optional<SplitTest> test = test_exact_split(labelling);
        if (!test) test = test_pairs_of_replies(labelling);
        if (test)
            found.push_back({&attribute, test->exact, describe_split(replies, attribute, labelling, *test)});
    }
    // One that decides the output leaves nothing for those that only lean its way.
    if (std::ranges::any_of(found, &Found::exact))
        std::erase_if(found, [](const Found& each) { return !each.exact; });

    std::vector<AttributeSplit> splits;
    while (!found.empty()) {
        Found first = std::move(found.front());
        found.erase(found.begin());
        std::vector<std::string> others;
        std::erase_if(found, [&](const Found& other) {
            const bool alike = first.exact || settles(*first.attribute, *other.attribute) ||
                               settles(*other.attribute, *first.attribute);
            if (alike) others.push_back(printable(other.attribute->name, 40));
            if (alike) first.split.detail.attributes.push_back(other.attribute->name);
            return alike;
        });
        if (!others.empty()) {
            first.split.summary += fmt::format(" They also split by {}; this run cannot tell these apart.",
                                               list_in_words(others));
        }
        splits.push_back(std::move(first.split));
    }
    if (auto by_time = split_by_time(replies, by_case)) splits.push_back(std::move(*by_time));
    return splits;
}

}  // namespace isoprobe
