// Where each record of a log lies in a run's grid of routes, cases and rollouts.
#pragma once

#include <cstdint>
#include <vector>

namespace isoprobe {

/// All that is kept of a record between checking it and writing it.
struct PlacedRecord {
    std::int64_t time = 0;
    std::uint32_t source = 0, number = 0;
    int route = 0, case_index = 0, rollout = 0;
    bool is_set_aside = false;
};

/// The places of the records by case, then route, then rollout, and otherwise in their own order.
std::vector<std::uint32_t> in_grid_order(const std::vector<PlacedRecord>& records);

/// Numbers each case's records on each route: by time if all have one, and else in their order.
void number_rollouts(std::vector<PlacedRecord>& records);

/// A production log has most prompts once and a few thousands of times, so its grid would be nearly empty.
/// Then only the most repeated cases stay in it, each with an even sample of its records, and the others are
/// set aside. Returns the cases that stay, by their old index; the records get the new one.
std::vector<int> fit_grid(std::vector<PlacedRecord>& records, int routes, int cases);

/// By route, the records whose case has another one there.
std::vector<std::int64_t> count_repeated(const std::vector<PlacedRecord>& records, int routes);

}  // namespace isoprobe
