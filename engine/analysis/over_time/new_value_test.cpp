#include "engine/analysis/over_time/new_value_test.h"

#include "engine/analysis/statistics/distributions.h"

namespace isoprobe {

std::optional<std::size_t> NewValueTest::take(std::uint64_t value, std::size_t place) {
    constexpr std::size_t latest_kept = 20;
    constexpr int fewest_before = 10, fewest_since = 3;
    constexpr double rare_share = 0.05;
    latest_.emplace_back(value, place);
    if (latest_.size() > latest_kept || (earlier_.total() < fewest_before && latest_.size() > 1)) {
        earlier_.add(latest_[0].first);
        latest_.erase(latest_.begin());
    }
    if (earlier_.total() < fewest_before || earlier_.share(value) > rare_share) return std::nullopt;
    // The bar falls as a log grows, so that the false alarms of a million replies do not add up.
    double least_p = 1e-3 / std::max(1e3, double(place));
    std::optional<std::size_t> start;
    const auto all = static_cast<int>(latest_.size());
    const auto recent =
        static_cast<int>(std::ranges::count(latest_, value, [](const auto& each) { return each.first; }));
    for (int first = 0, since = recent; since >= fewest_since; ++first) {
        if (latest_[first].first != value) continue;
        const double p =
            fisher_fewer(since, all - first, earlier_.of(value) + recent - since, earlier_.total() + first);
        if (p <= least_p) start = latest_[first].second;
        least_p = std::min(least_p, p);
        --since;
    }
    return start;
}

}  // namespace isoprobe
