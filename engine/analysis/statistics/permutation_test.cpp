#include "engine/analysis/statistics/permutation_test.h"

#include <algorithm>
#include <numeric>

#include "engine/analysis/statistics/distributions.h"
#include "engine/base/random.h"

namespace isoprobe {
namespace {

constexpr int permutations = 9999;

/// With the row sums known, only the first group's own pairs need adding for each assignment.
class GroupStatistic {
public:
    GroupStatistic(const SimilarityMatrix& matrix, Statistic kind)
        : matrix_(matrix), kind_(kind), row_sums_(matrix.size) {
        for (int i = 0; i < matrix.size; ++i) {
            for (int j = 0; j < matrix.size; ++j) row_sums_[i] += matrix.at(i, j);
            total_ += row_sums_[i];
        }
    }

    double of(const std::vector<int>& order) const {
        double within_first = 0;
        double first_rows = 0;
        for (int i = 0; i < matrix_.first_count; ++i) {
            first_rows += row_sums_[order[i]];
            for (int j = 0; j < i; ++j) within_first += 2 * matrix_.at(order[i], order[j]);
        }
        const double across = first_rows - within_first;
        const double within_second = total_ - within_first - 2 * across;
        const double first = matrix_.first_count;
        const double second = matrix_.size - first;
        const double first_mean = within_first / (first * (first - 1));
        const double second_mean = within_second / (second * (second - 1));
        return kind_ == Statistic::Separation ? first_mean + second_mean - 2 * across / (first * second)
                                              : first_mean - second_mean;
    }

private:
    const SimilarityMatrix& matrix_;
    Statistic kind_;
    std::vector<double> row_sums_;
    double total_ = 0;
};

std::vector<int> as_observed(const SimilarityMatrix& matrix) {
    std::vector<int> order(matrix.size);
    std::iota(order.begin(), order.end(), 0);
    return order;
}

}  // namespace

double separation(const SimilarityMatrix& matrix) {
    return GroupStatistic(matrix, Statistic::Separation).of(as_observed(matrix));
}

double permutation_p(const SimilarityMatrix& matrix, Statistic kind) {
    if (std::ranges::all_of(matrix.values, [](double value) { return value == 0; })) return 1;
    const GroupStatistic statistic(matrix, kind);
    std::vector<int> order = as_observed(matrix);
    const double observed = statistic.of(order);
    Random random(1);
    int as_large = 1;
    for (int shuffle = 0; shuffle < permutations; ++shuffle) {
        random.shuffle(order);
        as_large += statistic.of(order) >= observed - 1e-9 ? 1 : 0;
    }
    return as_large / (permutations + 1.0);
}

double smallest_permutation_p(int first_count, int second_count) {
    const double mirrored = first_count == second_count ? 2 : 1;
    return std::max(1 / (permutations + 1.0),
                    mirrored / combinations(first_count + second_count, first_count));
}

}  // namespace isoprobe
