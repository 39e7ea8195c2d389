// Whether an attribute goes with an outcome, where both are categories and each stratum has its own.
#pragma once

#include <span>
#include <vector>

namespace isoprobe {

struct Sighting {
    int stratum = 0;
    int value = 0;
    int outcome = 0;
};

/// An analysis of variance for categories (Light and Margolin), within strata.
class Association {
public:
    explicit Association(std::vector<Sighting> sightings);

    /// The variation of the outcomes within their strata.
    double total() const { return total_; }
    /// The part of it that the values account for, less what they would by chance.
    double explained() const { return explained_; }
    /// The part of that which lies in strata where each value nearly always has one outcome.
    double steadily_explained() const { return steady_; }
    /// By shuffling the outcomes within each stratum. It stops early where p is clearly over 0.01.
    double permutation_p() const;

private:
    struct Stratum {
        std::vector<int> outcomes;  // numbered from 0, and ordered by value
        std::vector<int> sizes;     // of each value's share of them
    };
    void add(std::span<const Sighting> sightings);

    std::vector<Stratum> strata_;
    double total_ = 0, explained_ = 0, steady_ = 0;
};

}  // namespace isoprobe
