// Whether a recorded attribute goes with a route's outputs, beyond chance and beyond a drift in both.
#pragma once

#include "engine/analysis/causes/attributes.h"
#include "engine/analysis/statistics/association.h"

namespace isoprobe {

/// A sample's replies, in groups that share their case and the attributes that are held fixed.
class Strata {
public:
    explicit Strata(const ReplySample& sample);

    Strata holding_fixed(const Attribute& attribute) const;
    Association association(const std::vector<int>& values) const;
    /// Corrected for the tests that it makes, but not for other attributes.
    double p_of(const Attribute& attribute, const Association& association) const;

private:
    double p_of_neighbours(const Attribute& attribute) const;
    bool changed_with_the_outputs(const Attribute& attribute) const;

    const ReplySample* sample_;
    std::vector<int> numbers_;  // laid out as the sample
};

/// The place in the sample's time order at which the attribute changed, if it did so only once.
std::optional<std::size_t> single_change(const ReplySample& sample, const Attribute& attribute);

/// Whether equal outputs follow each other more than chance allows: a runs test, summed over the cases.
std::optional<AttributeSplit> split_by_time(const ReplySample& sample);

}  // namespace isoprobe
