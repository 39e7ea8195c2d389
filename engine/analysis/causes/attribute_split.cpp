#include "engine/analysis/causes/attribute_split.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/causes/strata.h"
#include "engine/base/text.h"
#include "engine/base/time.h"

namespace isoprobe {
namespace {

/// For all of a route's attributes together.
constexpr double split_significance = 0.01;
constexpr std::size_t most_values_listed = 8;
constexpr std::size_t most_splits = 4;

struct TestedAttribute {
    const Attribute* attribute;
    double explained;
    double p;
};

Evidence evidence_of(const Replies& replies, const ReplySample& sample, const Attribute& attribute) {
    Evidence evidence{"replies unlike their case's usual one"};
    const auto is_odd = [&](std::size_t index) {
        return attribute.name == first_reply_attribute ? sample.items[index].flips
                                                       : sample.items[index].is_odd;
    };
    for (const std::string& name : attribute.value_names) evidence.arms.push_back({name});
    std::map<int, std::size_t> usual;
    for (std::size_t index = 0; index < sample.items.size(); ++index) {
        if (attribute.values[index] == Attribute::absent) continue;
        ++evidence.arms[attribute.values[index]].total;
        evidence.arms[attribute.values[index]].changed += int{is_odd(index)};
        if (!is_odd(index)) usual.try_emplace(sample.items[index].case_index, index);
    }
    // The example is an output that one value gave again and again, and so is not noise.
    std::map<std::array<int, 3>, int> repeats;
    int most_repeats = 0;
    for (std::size_t index = 0; index < sample.items.size(); ++index) {
        const Outcome* outcome = sample.items[index].outcome;
        const int case_index = sample.items[index].case_index, form = sample.items[index].form;
        const int value = attribute.values[index];
        if (!is_odd(index) || value == Attribute::absent || !usual.contains(case_index) ||
            value == attribute.values[usual[case_index]])
            continue;
        if (evidence.cases.empty() || evidence.cases.back() != case_index)
            evidence.cases.push_back(case_index);
        if (++repeats[{case_index, value, form}] <= most_repeats) continue;
        ++most_repeats;
        const Level level = replies.eval().compared_level();
        evidence.fork = {
            case_index,
            {attribute.value_names[attribute.values[usual[case_index]]], attribute.value_names[value]},
            {replies.variant_of(*sample.items[usual[case_index]].outcome, level),
             replies.variant_of(*outcome, level)}};
    }
    std::ranges::stable_sort(evidence.arms, std::greater{}, &Arm::total);
    evidence.arms.resize(std::min(evidence.arms.size(), most_values_listed));
    return evidence;
}

std::string values_sentence(const ReplySample& sample, const Attribute& attribute, Evidence& evidence) {
    if (attribute.name == first_reply_attribute) {
        const Arm& first = *std::ranges::find(evidence.arms, "first", &Arm::name);
        return fmt::format(
            "The first reply is the unusual one in {} of {} cases, as with a cold prompt cache.",
            first.changed, first.total);
    }
    const std::optional<std::size_t> change = single_change(sample, attribute);
    if (const int later = change ? sample.in_time_order[*change] : 0;
        change && sample.items[later].outcome->started_us != 0) {
        evidence.attributes.emplace_back("time");
        return fmt::format("It changed once, from {} to {} at {}, so it cannot be told from time.",
                           in_quotes(attribute.value_names[1 - attribute.values[later]]),
                           in_quotes(attribute.value_names[attribute.values[later]]),
                           format_time(sample.items[later].outcome->started_us, "%F %T UTC"));
    }
    std::vector<std::string> counts;
    for (const Arm& arm : evidence.arms)
        counts.push_back(fmt::format("{} of {} with {}", arm.changed, arm.total, in_quotes(arm.name, 80)));
    counts.resize(std::min<std::size_t>(counts.size(), 4));
    return "The unusual replies were " + list_in_words(counts) +
           (evidence.arms.size() > 4 ? ", among other values." : ".");
}

class SplitSearch {
public:
    SplitSearch(const Replies& replies, const ReplySample& sample)
        : replies_(replies),
          sample_(sample),
          attributes_(varying_attributes(replies, sample)),
          strata_(sample),
          variation_(strata_.association(std::vector<int>(sample.items.size())).total()) {
        for (const Attribute& attribute : attributes_) left_.push_back(&attribute);
    }

    std::optional<AttributeSplit> next() {
        std::vector<TestedAttribute> found;
        for (const Attribute* attribute : left_) {
            const Association association = strata_.association(attribute->values);
            const double p = strata_.p_of(*attribute, association) * double(attributes_.size());
            if (p <= split_significance) found.push_back({attribute, association.explained(), p});
        }
        if (found.empty()) return std::nullopt;
        // Among near equals the earlier leads, since it is the more direct record.
        const double most = std::ranges::max(found, {}, &TestedAttribute::explained).explained;
        const TestedAttribute lead = *std::ranges::find_if(found, [&](const TestedAttribute& each) {
            return each.explained >= most - 0.02 * std::abs(most);
        });
        std::erase_if(found, [&](const TestedAttribute& other) { return can_tell_apart(lead, other); });
        for (const TestedAttribute& each : found) std::erase(left_, each.attribute);
        strata_ = strata_.holding_fixed(*lead.attribute);
        return describe(lead, found);
    }

private:
    /// Whether the lead still goes with the outputs when the other is held fixed.
    bool can_tell_apart(const TestedAttribute& lead, const TestedAttribute& other) const {
        if (other.attribute == lead.attribute) return false;
        const Association rest = strata_.holding_fixed(*other.attribute).association(lead.attribute->values);
        return 2 * rest.explained() > std::max(lead.explained, 0.0) ||
               rest.permutation_p() <= split_significance;
    }

    AttributeSplit describe(const TestedAttribute& lead, const std::vector<TestedAttribute>& together) const {
        const Attribute& attribute = *lead.attribute;
        AttributeSplit split{together[0].attribute->suggests, "", evidence_of(replies_, sample_, attribute),
                             attribute.name, std::clamp(lead.explained / variation_, 0.0, 1.0)};
        split.detail.p = lead.p;
        std::vector<std::string> others;
        for (const TestedAttribute& each : together) {
            split.detail.attributes.push_back(each.attribute->name);
            if (each.attribute != &attribute) others.push_back(printable(each.attribute->name, 40));
        }
        split.summary = fmt::format("Outputs split by {} (p = {:.1g}). {}", attribute.phrase, lead.p,
                                    values_sentence(sample_, attribute, split.detail));
        if (!others.empty())
            split.summary += fmt::format(" They also split by {}; this run cannot tell these apart.",
                                         list_in_words(others));
        return split;
    }

    const Replies& replies_;
    const ReplySample& sample_;
    std::vector<Attribute> attributes_;
    std::vector<const Attribute*> left_;
    Strata strata_;
    double variation_;
};

}  // namespace

std::vector<AttributeSplit> find_attribute_splits(const Replies& replies, const ReplySample& sample) {
    std::vector<AttributeSplit> splits;
    if (sample.varying_cases == 0) return splits;
    SplitSearch search(replies, sample);
    for (std::optional<AttributeSplit> split; splits.size() < most_splits && (split = search.next());)
        splits.push_back(std::move(*split));
    if (auto by_time = split_by_time(sample)) splits.push_back(std::move(*by_time));
    return splits;
}

}  // namespace isoprobe
