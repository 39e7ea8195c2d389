#include "engine/analysis/statistics/spells.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/analysis/statistics/distributions.h"
#include "engine/analysis/statistics/rollout_rates.h"

namespace isoprobe {
namespace {

// In standard deviations of the noise.
constexpr double upper_quartile = 0.674;
constexpr double low_rollout = 1.5;
constexpr double clear_spell = 4;

double depth_of(std::span<const Spell> spells) {
    double sum = 0;
    for (const Spell& spell : spells) sum += spell.depth * spell.length;
    return sum / rollouts_in(spells);
}

/// The variance of one rollout's rate in a spell of this depth, as if each case lost its hit by chance.
double noise_in_spell(double depth, int cases) {
    return depth / cases;
}

/// For a two-state Markov chain that is in a spell for `share` of the time.
std::vector<double> chain_chances(int rollouts, double share, double goes_on) {
    const double begins = std::min(1.0, share * (1 - goes_on) / (1 - share));
    struct ByState {
        double quiet = 0, in_spell = 0;
    };
    std::vector<ByState> by_count(rollouts + 1);
    by_count[0].quiet = 1 - share;
    by_count[1].in_spell = share;
    for (int done = 1; done < rollouts; ++done) {
        for (int count = done; count >= 0; --count) {
            const ByState was = by_count[count];
            by_count[count + 1].in_spell = was.quiet * begins + was.in_spell * goes_on;
            by_count[count].quiet = was.quiet * (1 - begins) + was.in_spell * (1 - goes_on);
        }
    }
    std::vector<double> chances(rollouts + 1);
    std::ranges::transform(by_count, chances.begin(),
                           [](ByState each) { return each.quiet + each.in_spell; });
    return chances;
}

}  // namespace

double usual_level(const RolloutRates& series) {
    return std::max(percentile(series.rates, 50),
                    percentile(series.rates, 75) - upper_quartile * series.case_noise);
}

std::vector<Spell> find_spells(const std::vector<double>& rates, const RolloutRates& usual) {
    std::vector<Spell> spells;
    if (usual.rates.size() < 2) return spells;
    const double level = usual_level(usual);
    const double noise = std::max(usual.case_noise, 0.5 / usual.cases);
    const auto is_low = [&](double rate) { return rate < level - low_rollout * noise; };
    for (auto first = std::ranges::find_if(rates, is_low); first != rates.end();) {
        const auto last = std::find_if_not(first, rates.end(), is_low);
        const Spell spell{static_cast<int>(first - rates.begin()), static_cast<int>(last - first),
                          level - mean_of({first, last})};
        // Counts near 100% are skewed, hence the room for one more reply.
        if (spell.depth * spell.length > clear_spell * noise * std::sqrt(spell.length) + 1.0 / usual.cases)
            spells.push_back(spell);
        first = std::find_if(last, rates.end(), is_low);
    }
    return spells;
}

int rollouts_in(std::span<const Spell> spells) {
    int count = 0;
    for (const Spell& spell : spells) count += spell.length;
    return count;
}

RolloutRates without_spells(RolloutRates series, std::span<const Spell> spells) {
    for (auto spell = spells.rbegin(); spell != spells.rend(); ++spell) {
        const auto first = series.rates.begin() + spell->first;
        series.rates.erase(first, first + spell->length);
    }
    return series;
}

void KnownSpells::add(const RolloutRates& series) {
    rollouts_ += static_cast<int>(series.rates.size());
    cases_ = std::max(cases_, series.cases);
    for (const Spell& spell : find_spells(series)) {
        spells_.push_back(spell);
        endings_ += int{spell.first + spell.length < std::ssize(series.rates)};
    }
}

double KnownSpells::mean_depth() const {
    return depth_of(spells_);
}

double KnownSpells::depth_variance() const {
    const double mean = mean_depth();
    double sum = 0;
    for (const Spell& spell : spells_) sum += (spell.depth - mean) * (spell.depth - mean) * spell.length;
    // Spells of one true depth would be measured this far apart.
    const double by_chance = noise_in_spell(mean, cases_) * (static_cast<double>(spells_.size()) - 1);
    return std::max(0.0, sum - by_chance) / rollouts_in(spells_);
}

bool KnownSpells::are_as_deep(std::span<const Spell> spells) const {
    constexpr double most_deviations = 2.8;
    if (empty() || spells.empty()) return false;
    const double depth = mean_depth();
    const double by_chance =
        noise_in_spell(depth, cases_) * (1.0 / rollouts_in(spells) + 1.0 / rollouts_in(spells_));
    return std::abs(depth_of(spells) - depth) <= most_deviations * std::sqrt(depth_variance() + by_chance);
}

std::vector<double> KnownSpells::chances(int rollouts) const {
    // A few spells say little about how long the next will last, so this averages over what they allow.
    constexpr std::array quantiles{0.05, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.95};
    const int in_spells = rollouts_in(spells_);
    const double continuations = in_spells - static_cast<double>(spells_.size());
    std::vector<double> mixed(rollouts + 1);
    for (const double quantile : quantiles) {
        const std::vector<double> chances =
            chain_chances(rollouts, (in_spells + 1.0) / (rollouts_ + 2),
                          beta_quantile(continuations + 1, endings_ + 1, quantile));
        for (int count = 0; count <= rollouts; ++count) mixed[count] += chances[count] / quantiles.size();
    }
    return mixed;
}

}  // namespace isoprobe
