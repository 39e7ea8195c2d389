// Which experts each token goes to. A token's own router logits decide that, and no expert has a capacity, so
// the rest of the batch has no say.
#pragma once

#include <span>
#include <vector>

#include "kernels/model/config.h"

namespace isoprobe::kernels {

struct RoutedRow {
    std::int32_t row;
    float weight;
    bool is_first;  ///< no expert with a lower number has this row
};

struct Routing {
    std::vector<RoutedRow> rows;  ///< those of expert 0, then those of expert 1, and so on
    std::vector<int> counts;      ///< by expert
};

/// A tie goes to the expert with the lower number.
Routing route_rows(std::span<const float> logits, const Experts& experts);

}  // namespace isoprobe::kernels
