#pragma once

#include <algorithm>
#include <cstdint>
#include <unordered_map>

namespace isoprobe {

/// How often each value came: the replies to one prompt, or the values of one attribute.
class ValueCounts {
public:
    void add(std::uint64_t value) {
        const int count = ++counts_[value];
        ++total_;
        equal_pairs_ += count - 1;
        if (count <= most_) return;
        most_ = count;
        usual_ = value;
    }

    int total() const { return total_; }
    int of(std::uint64_t value) const { return counts_.contains(value) ? counts_.at(value) : 0; }
    double share(std::uint64_t value) const { return double(of(value)) / std::max(1, total_); }
    std::uint64_t usual() const { return usual_; }
    /// The chance that two are equal. It needs two.
    double agreement() const { return 2 * equal_pairs_ / total_ / (total_ - 1); }

private:
    std::unordered_map<std::uint64_t, int> counts_;
    int total_ = 0, most_ = 0;
    double equal_pairs_ = 0;
    std::uint64_t usual_ = 0;
};

}  // namespace isoprobe
