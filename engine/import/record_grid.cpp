#include "engine/import/record_grid.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <tuple>

namespace isoprobe {
namespace {

constexpr double fewest_grid_cells = 1e6;
constexpr double grid_cells_for_a_record = 1.5;
constexpr std::size_t most_cases_in_a_grid = 100'000;

/// Calls `visit` with the places of one case's records on one route, by rollout.
void each_grid_row(const std::vector<PlacedRecord>& records, const auto& visit) {
    const std::vector<std::uint32_t> order = in_grid_order(records);
    for (auto first = order.begin(); first != order.end();) {
        const auto last = std::find_if(first, order.end(), [&](std::uint32_t place) {
            return records[place].case_index != records[*first].case_index ||
                   records[place].route != records[*first].route;
        });
        visit(std::span(first, last));
        first = last;
    }
}

struct GridSize {
    std::size_t cases = 0;
    int rollouts = 0;
};

/// The size that tells the most. A further record of a case tells less than the first few of another.
/// `repeats` has each case's, the largest first.
GridSize best_size(const std::vector<int>& repeats, double cells) {
    GridSize best{1, static_cast<int>(std::clamp(cells, 1.0, double(repeats[0])))};
    double most_held = 0;
    const auto repeated =
        static_cast<std::size_t>(std::ranges::count_if(repeats, [](int count) { return count > 1; }));
    for (int rollouts = repeats[0]; rollouts > 1; rollouts -= 1 + rollouts / 10) {
        const std::size_t cases =
            std::min({repeated, most_cases_in_a_grid, static_cast<std::size_t>(cells / rollouts)});
        double held = 0;
        for (const int count : std::span(repeats).first(cases))
            held += std::sqrt(std::min(count, rollouts) - 1);
        if (held > most_held) best = {cases, rollouts};
        most_held = std::max(most_held, held);
    }
    return best;
}

}  // namespace

std::vector<std::uint32_t> in_grid_order(const std::vector<PlacedRecord>& records) {
    std::vector<std::uint32_t> order(records.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::uint32_t place) {
        return std::tuple(records[place].case_index, records[place].route, records[place].rollout, place);
    });
    return order;
}

void number_rollouts(std::vector<PlacedRecord>& records) {
    const bool have_times =
        std::ranges::all_of(records, [](const PlacedRecord& each) { return each.time > 0; });
    each_grid_row(records, [&](std::span<const std::uint32_t> row) {
        std::vector<std::uint32_t> places(row.begin(), row.end());
        if (have_times)
            std::ranges::stable_sort(places, {}, [&](std::uint32_t place) { return records[place].time; });
        for (int rollout = 0; const std::uint32_t place : places) records[place].rollout = rollout++;
    });
}

std::vector<int> fit_grid(std::vector<PlacedRecord>& records, int routes, int cases) {
    std::vector<int> kept(cases);
    std::iota(kept.begin(), kept.end(), 0);
    const double cells = std::max(fewest_grid_cells, grid_cells_for_a_record * double(records.size()));
    const int rollouts = std::ranges::max(records, {}, &PlacedRecord::rollout).rollout + 1;
    if (kept.size() <= most_cases_in_a_grid && double(cases) * rollouts * routes <= cells) return kept;

    std::vector<int> repeats(cases);
    each_grid_row(records, [&](std::span<const std::uint32_t> row) {
        int& most = repeats[records[row[0]].case_index];
        most = std::max(most, static_cast<int>(row.size()));
    });
    std::ranges::stable_sort(kept, std::greater{}, [&](int index) { return repeats[index]; });
    std::ranges::sort(repeats, std::greater{});
    const GridSize size = best_size(repeats, cells / routes);
    kept.resize(size.cases);
    std::ranges::sort(kept);
    each_grid_row(records, [&](std::span<const std::uint32_t> row) {
        const bool is_kept = std::ranges::binary_search(kept, records[row[0]].case_index);
        const std::size_t wanted = is_kept ? std::min<std::size_t>(row.size(), size.rollouts) : 0;
        for (const std::uint32_t place : row) records[place].is_set_aside = true;
        for (std::size_t rollout = 0; rollout < wanted; ++rollout) {
            PlacedRecord& record = records[row[rollout * row.size() / wanted]];
            record.is_set_aside = false;
            record.rollout = static_cast<int>(rollout);
        }
    });
    for (PlacedRecord& record : records) {
        if (!record.is_set_aside)
            record.case_index =
                static_cast<int>(std::ranges::lower_bound(kept, record.case_index) - kept.begin());
    }
    return kept;
}

std::vector<std::int64_t> count_repeated(const std::vector<PlacedRecord>& records, int routes) {
    std::vector<std::int64_t> counts(routes);
    each_grid_row(records, [&](std::span<const std::uint32_t> row) {
        if (row.size() > 1) counts[records[row[0]].route] += std::ssize(row);
    });
    return counts;
}

}  // namespace isoprobe
