#pragma once

#include <vector>

namespace isoprobe {

/// The similarity of every two rollouts of two groups; the first `first_count` are one group.
struct SimilarityMatrix {
    SimilarityMatrix(int first, int second)
        : first_count(first), size(first + second), values(static_cast<std::size_t>(size) * size) {}

    double& at(int i, int j) { return values[static_cast<std::size_t>(i) * size + j]; }
    double at(int i, int j) const { return values[static_cast<std::size_t>(i) * size + j]; }

    int first_count;
    int size;
    std::vector<double> values;  ///< symmetric, with a diagonal of 0
};

inline constexpr int fewest_rollouts_to_permute = 5;

enum class Statistic {
    Separation,      ///< mean similarity within each group, summed, less twice the mean across
    FirstIsSteadier  ///< mean similarity within the first group, less that within the second
};

double separation(const SimilarityMatrix& matrix);

/// How often 9,999 seeded reassignments of whole rollouts give as large a statistic. Moving single
/// replies instead would mistake a burst that hit one rollout for a difference.
double permutation_p(const SimilarityMatrix& matrix, Statistic kind);

/// The smallest p that groups of these sizes can give.
double smallest_permutation_p(int first_count, int second_count);

}  // namespace isoprobe
