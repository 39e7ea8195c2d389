#include "engine/analysis/statistics/broken_cases.h"

#include <algorithm>
#include <array>
#include <map>

#include "engine/analysis/statistics/distributions.h"

namespace isoprobe {
namespace {

/// Old replies, new replies, and the hits among both.
using Margins = std::array<int, 3>;

/// The chance that a case with these margins gets a p of at most `p`.
double chance_of_as_small(const Margins& margins, double p) {
    const auto [old_replies, replies, all_hits] = margins;
    double chance = 0;
    for (int hits = std::max(0, all_hits - old_replies); hits < std::min(replies, all_hits); ++hits) {
        const double next = fisher_fewer(all_hits - hits, old_replies, hits, replies);
        if (next > p * (1 + 1e-9)) break;
        chance = next;
    }
    return chance;
}

}  // namespace

std::vector<int> find_broken_cases(const std::vector<CaseCounts>& cases, double least_fall,
                                   double significance) {
    std::map<Margins, int> cases_by_margins;
    std::map<std::array<int, 4>, std::vector<int>> fallen_by_counts;
    for (int place = 0; place < std::ssize(cases); ++place) {
        const CaseCounts& each = cases[place];
        ++cases_by_margins[{each.old_replies, each.replies, each.old_hits + each.hits}];
        if (each.fall() >= least_fall)
            fallen_by_counts[{each.old_hits, each.old_replies, each.hits, each.replies}].push_back(place);
    }
    std::vector<int> broken;
    for (const auto& [counts, places] : fallen_by_counts) {
        // Bonferroni's sum, but a case that always hits could never give a small p, and so adds nothing.
        const double p = fisher_fewer(counts[0], counts[1], counts[2], counts[3]);
        double corrected = 0;
        for (const auto& [margins, count] : cases_by_margins) {
            if (corrected <= significance) corrected += count * chance_of_as_small(margins, p);
        }
        if (corrected <= significance) broken.insert(broken.end(), places.begin(), places.end());
    }
    std::ranges::sort(broken);
    return broken;
}

}  // namespace isoprobe
