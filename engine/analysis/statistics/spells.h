// A spell is a stretch of rollouts in which a route was clearly worse than usual, and from which it recovered
// with nothing changed. A spell can outlast a whole run, so it cannot be averaged away as other noise can.
#pragma once

#include <span>

#include "engine/analysis/statistics/estimates.h"

namespace isoprobe {

struct Spell {
    int first = 0;
    int length = 0;
    double depth = 0;  ///< how far its mean rate is below the usual level
};

/// The rate outside of spells, if they cover under two thirds of the rollouts. Needs one rate.
double usual_level(const RolloutRates& series);
/// The spells among `rates`, by the level and the noise of `usual`.
std::vector<Spell> find_spells(const std::vector<double>& rates, const RolloutRates& usual);
inline std::vector<Spell> find_spells(const RolloutRates& series) {
    return find_spells(series.rates, series);
}
int rollouts_in(std::span<const Spell> spells);
RolloutRates without_spells(RolloutRates series, std::span<const Spell> spells);

/// How often spells came on some routes, how long they lasted and how deep they were.
class KnownSpells {
public:
    void add(const RolloutRates& series);

    bool empty() const { return spells_.empty(); }
    double mean_depth() const;
    double depth_variance() const;  ///< of their true depths
    /// Whether other spells on the same cases are, taken together, about as deep as these.
    bool are_as_deep(std::span<const Spell> spells) const;
    /// At index k, the chance that k of so many rollouts in a row are in spells.
    std::vector<double> chances(int rollouts) const;

private:
    std::vector<Spell> spells_;
    int rollouts_ = 0, cases_ = 1;
    int endings_ = 0;  // a spell that lasted to the end of its run has none
};

}  // namespace isoprobe
