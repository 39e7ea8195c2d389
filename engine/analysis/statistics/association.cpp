#include "engine/analysis/statistics/association.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>

#include "engine/analysis/statistics/distributions.h"
#include "engine/analysis/statistics/rollout_rates.h"
#include "engine/base/random.h"

namespace isoprobe {
namespace {

/// The sum over groups of Σ count² / size. It is the number of outcomes if each group has only one kind.
double concentration(std::span<const int> outcomes, const std::vector<int>& sizes, std::vector<int>& counts) {
    counts.resize(std::max(counts.size(), outcomes.size()));
    double sum = 0;
    for (const int size : sizes) {
        std::int64_t squares = 0;
        for (const int outcome : outcomes.first(size)) squares += 2 * counts[outcome]++ + 1;
        for (const int outcome : outcomes.first(size)) counts[outcome] = 0;
        sum += double(squares) / size;
        outcomes = outcomes.subspan(size);
    }
    return sum;
}

bool has_steady_groups(std::span<const int> outcomes, const std::vector<int>& sizes) {
    int repeating = 0;
    for (const int size : sizes) {
        std::unordered_map<int, int> counts;
        int most = 0;
        for (const int outcome : outcomes.first(size)) most = std::max(most, ++counts[outcome]);
        if (4 * most < 3 * size) return false;
        repeating += int{size > 1};
        outcomes = outcomes.subspan(size);
    }
    return repeating > 1;
}

/// The tail of the Pearson type III law that has the draws' first three moments.
double fitted_tail(const std::vector<double>& draws, double observed) {
    const double mean = mean_of(draws);
    double squares = 0, cubes = 0;
    for (const double draw : draws) {
        squares += std::pow(draw - mean, 2) / double(draws.size());
        cubes += std::pow(draw - mean, 3) / double(draws.size());
    }
    if (squares < 1e-12) return 1;
    const double degrees = 8 / std::pow(std::max(0.3, cubes / std::pow(squares, 1.5)), 2);
    return chi_squared_tail(degrees + (observed - mean) / std::sqrt(squares) * std::sqrt(2 * degrees),
                            degrees);
}

}  // namespace

Association::Association(std::vector<Sighting> sightings) {
    std::ranges::sort(sightings, {}, [](const Sighting& each) {
        return std::array{each.stratum, each.value, each.outcome};
    });
    for (auto begin = sightings.begin(); begin != sightings.end();) {
        const auto end =
            std::ranges::upper_bound(begin, sightings.end(), begin->stratum, {}, &Sighting::stratum);
        add({begin, end});
        begin = end;
    }
}

void Association::add(std::span<const Sighting> sightings) {
    if (std::ranges::count(sightings, sightings[0].outcome, &Sighting::outcome) == std::ssize(sightings))
        return;
    Stratum stratum;
    std::unordered_map<int, int> numbers;
    for (const Sighting& each : sightings) {
        if (&each == sightings.data() || each.value != (&each - 1)->value) stratum.sizes.push_back(0);
        ++stratum.sizes.back();
        stratum.outcomes.push_back(numbers.try_emplace(each.outcome, numbers.size()).first->second);
    }
    const int size = static_cast<int>(sightings.size()), values = static_cast<int>(stratum.sizes.size());
    std::vector<int> counts;
    const double variation = size - concentration(stratum.outcomes, {size}, counts);
    total_ += variation;
    if (values == 1 || values == size) return;
    const double within = size - concentration(stratum.outcomes, stratum.sizes, counts);
    const double explained = variation - within * (size - 1) / (size - values);
    explained_ += explained;
    if (has_steady_groups(stratum.outcomes, stratum.sizes)) steady_ += explained;
    strata_.push_back(std::move(stratum));
}

double Association::permutation_p() const {
    constexpr int enough_as_extreme = 3;
    if (explained_ <= 0) return 1;
    std::vector<Stratum> shuffled = strata_;
    std::vector<int> counts;
    std::size_t size = 0;
    double observed = 0;
    for (const Stratum& stratum : strata_) {
        observed += concentration(stratum.outcomes, stratum.sizes, counts);
        size += stratum.outcomes.size();
    }
    Random random(1);
    std::vector<double> draws;
    int as_extreme = 0;
    while (draws.size() < (size > 5000 ? 199U : 999U) && as_extreme < enough_as_extreme) {
        double& draw = draws.emplace_back();
        for (Stratum& stratum : shuffled) {
            random.shuffle(stratum.outcomes);
            draw += concentration(stratum.outcomes, stratum.sizes, counts);
        }
        as_extreme += int{draw >= observed - 1e-9};
    }
    const double p = (as_extreme + 1.0) / double(draws.size() + 1);
    // A correction for many attributes needs smaller values than the shuffles can count.
    return as_extreme > 0 ? p : std::clamp(fitted_tail(draws, observed), 1e-12, p);
}

}  // namespace isoprobe
