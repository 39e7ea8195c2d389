#pragma once

#include <cstdint>
#include <functional>
#include <unordered_map>
#include <vector>

#include "engine/analysis/replies.h"
#include "engine/analysis/statistics/permutation_test.h"

namespace isoprobe {

/// How alike two forms are, from 0 to 1. Answers are equal or not. Free text is compared by the share of
/// its distinct pairs of adjacent words that both have, which still tells something when no two are equal.
class Similarity {
public:
    explicit Similarity(const Replies& replies) : replies_(replies) {}

    double operator()(int first, int second);

private:
    const std::vector<std::uint64_t>& word_pairs(int form);

    const Replies& replies_;
    std::unordered_map<std::string_view, std::uint32_t> words_;
    std::unordered_map<int, std::vector<std::uint64_t>> word_pairs_;
};

struct RolloutSimilarity {
    SimilarityMatrix total;  ///< summed over the cases
    std::vector<double> separation_by_case;
};
using SimilarityOf = std::function<double(int first_form, int second_form)>;

/// Every two rollouts of a route and of others, which count as one: a few rollouts of each stand for them.
/// Nothing if either side has too few rollouts for a permutation test.
std::optional<RolloutSimilarity> compare_rollouts(const Replies& replies, int route,
                                                  const std::vector<int>& others,
                                                  const SimilarityOf& similarity);

}  // namespace isoprobe
