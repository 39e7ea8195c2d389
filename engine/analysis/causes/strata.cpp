#include "engine/analysis/causes/strata.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/analysis/statistics/distributions.h"

namespace isoprobe {
namespace {

/// How often a value differs from the one before it, against how often it would in a random order.
double mixing(const std::vector<int>& values) {
    std::unordered_map<int, double> counts;
    double changes = 0, equal_pairs = 0;
    for (std::size_t index = 0; index < values.size(); ++index) {
        changes += double(index > 0 && values[index] != values[index - 1]);
        equal_pairs += 2 * counts[values[index]]++;
    }
    const auto size = static_cast<double>(values.size());
    return changes / std::max(1.0, size - 1 - equal_pairs / size);
}

/// Shuffling is a fair test only for an attribute that does not keep its value from one request to the next.
bool changes_freely(const ReplySample& sample, const Attribute& attribute) {
    std::vector<int> by_time, by_rollout(sample.items.size());
    for (const int index : sample.in_time_order) by_time.push_back(attribute.values[index]);
    // A log with no times may list its records by case, though they were asked by rollout.
    std::vector<std::pair<int, int>> turns;
    std::unordered_map<int, int> seen;
    for (const ReplySample::Item& item : sample.items)
        turns.emplace_back(seen[item.case_index]++, turns.size());
    std::ranges::sort(turns);
    std::ranges::transform(turns, by_rollout.begin(),
                           [&](const auto& turn) { return attribute.values[turn.second]; });
    const bool has_times = sample.items[0].outcome->started_us != 0;
    return mixing(by_time) >= 0.7 && (has_times || mixing(by_rollout) >= 0.7);
}

/// One case whose output changed once could be a burst.
bool changes_often_enough(const ReplySample& sample, const Attribute& attribute) {
    int changes = 0;
    for (std::size_t index = 1; index < sample.items.size(); ++index) {
        const ReplySample::Item &before = sample.items[index - 1], &item = sample.items[index];
        changes += int{item.case_index == before.case_index && item.form != before.form &&
                       attribute.values[index] != attribute.values[index - 1]};
    }
    return changes >= 3;
}

/// The first replies against those of the worst later rollout, since a burst spoils any rollout alike.
double p_of_first_replies(const ReplySample& sample) {
    std::unordered_map<int, int> seen;
    std::vector<int> flips(2);
    for (const int index : sample.in_time_order) {
        const std::size_t turn = seen[sample.items[index].case_index]++;
        flips.resize(std::max(flips.size(), turn + 1));
        flips[turn] += int{sample.items[index].flips};
    }
    return sign_test(flips[0], *std::max_element(flips.begin() + 1, flips.end()));
}

}  // namespace

Strata::Strata(const ReplySample& sample) : sample_(&sample) {
    for (const ReplySample::Item& item : sample.items) numbers_.push_back(item.case_index);
}

Strata Strata::holding_fixed(const Attribute& attribute) const {
    Strata finer = *this;
    std::map<std::pair<int, int>, int> numbers;
    for (std::size_t index = 0; index < numbers_.size(); ++index)
        finer.numbers_[index] =
            numbers.try_emplace({numbers_[index], attribute.values[index]}, numbers.size()).first->second;
    return finer;
}

Association Strata::association(const std::vector<int>& values) const {
    std::vector<Sighting> sightings;
    for (std::size_t index = 0; index < values.size(); ++index) {
        if (values[index] != Attribute::absent && sample_->items[index].can_split)
            sightings.push_back({numbers_[index], values[index], sample_->items[index].form});
    }
    return Association(std::move(sightings));
}

/// A sign test over disjoint pairs of consecutive replies, which a slow drift in both cannot fool.
double Strata::p_of_neighbours(const Attribute& attribute) const {
    std::map<int, std::pair<int, int>> flipped_and_usual;
    std::unordered_map<int, std::size_t> waiting;
    for (std::size_t index = 0; index < numbers_.size(); ++index) {
        if (attribute.values[index] == Attribute::absent || !sample_->items[index].can_split) continue;
        const auto [partner, is_first] = waiting.try_emplace(numbers_[index], index);
        if (is_first) continue;
        std::array pair{partner->second, index};
        waiting.erase(partner);
        if (sample_->items[index].flips) std::swap(pair[0], pair[1]);
        if (attribute.values[pair[0]] == attribute.values[pair[1]] ||
            sample_->items[pair[0]].flips == sample_->items[pair[1]].flips)
            continue;
        ++flipped_and_usual[attribute.values[pair[0]]].first;
        ++flipped_and_usual[attribute.values[pair[1]]].second;
    }
    std::erase_if(flipped_and_usual,
                  [](const auto& entry) { return entry.second.first + entry.second.second < 7; });
    double p = 1;
    for (const auto& [value, count] : flipped_and_usual)
        p = std::min(p, sign_test(count.first, count.second) * double(flipped_and_usual.size()));
    return p;
}

/// Whether no moment divides the outputs better than one close to the attribute's only change.
bool Strata::changed_with_the_outputs(const Attribute& attribute) const {
    constexpr std::size_t moments = 40;
    const std::optional<std::size_t> change = single_change(*sample_, attribute);
    if (!change) return false;
    const std::size_t size = numbers_.size();
    const auto explained_at = [&](std::size_t cut) {
        std::vector<int> sides(size);
        for (std::size_t place = cut; place < size; ++place) sides[sample_->in_time_order[place]] = 1;
        return association(sides).explained();
    };
    double near = explained_at(*change), far = 0;
    for (std::size_t moment = 1; moment < moments; ++moment) {
        const std::size_t cut = moment * size / moments;
        double& best = std::max(cut, *change) - std::min(cut, *change) <= size / 20 ? near : far;
        best = std::max(best, explained_at(cut));
    }
    return near >= far;
}

double Strata::p_of(const Attribute& attribute, const Association& association) const {
    if (attribute.name == first_reply_attribute) {
        const double alone = Strata(*sample_).association(attribute.values).explained();
        return alone > 0 && 2 * association.explained() > alone ? p_of_first_replies(*sample_) : 1;
    }
    double shuffled = association.permutation_p();
    const auto is_steady = [&] { return association.steadily_explained() >= 0.6 * association.explained(); };
    if (shuffled < 0.01 && !changes_freely(*sample_, attribute) &&
        !(changes_often_enough(*sample_, attribute) && (is_steady() || changed_with_the_outputs(attribute))))
        shuffled = 1;
    return std::min(1.0, 2 * attribute.tried * std::min(shuffled, p_of_neighbours(attribute)));
}

std::optional<std::size_t> single_change(const ReplySample& sample, const Attribute& attribute) {
    if (attribute.value_names.size() != 2) return std::nullopt;
    // Requests that are in flight together may be answered on either side of the change.
    const std::size_t overlap = sample.items.size() / 25;
    std::array<std::size_t, 2> first{sample.items.size(), sample.items.size()}, last{};
    for (std::size_t place = 0; place < sample.items.size(); ++place) {
        const int value = attribute.values[sample.in_time_order[place]];
        if (value == Attribute::absent) continue;
        first.at(value) = std::min(first.at(value), place);
        last.at(value) = place;
    }
    const std::size_t later = first[0] < first[1] ? 1 : 0;
    return last[1 - later] < first[later] + overlap && last[later] > last[1 - later]
               ? std::optional(first[later])
               : std::nullopt;
}

std::optional<AttributeSplit> split_by_time(const ReplySample& sample) {
    std::map<int, std::vector<int>> by_case;
    for (const int index : sample.in_time_order) {
        const ReplySample::Item& item = sample.items[index];
        if (item.can_split && item.outcome->started_us != 0) by_case[item.case_index].push_back(item.form);
    }
    double excess = 0;
    double variance = 0;
    int stretches = 0;
    int total = 0;
    for (auto& [index, forms] : by_case) {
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

}  // namespace isoprobe
