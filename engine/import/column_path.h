#pragma once

#include <tuple>

#include "engine/table/dataset.h"

namespace isoprobe {

/// A column, or a value nested in one: `response.choices.0.text`, or the same as a JSON Pointer.
struct ColumnPath {
    std::string column;
    std::vector<std::string> steps;

    /// Throws InputError if the dataset has no such column.
    static ColumnPath named(std::string_view name, const Dataset& outline);

    /// Nothing for null too.
    std::optional<Cell> in(const Row& row) const;
    bool operator<(const ColumnPath& other) const {
        return std::tie(column, steps) < std::tie(other.column, other.steps);
    }
};

}  // namespace isoprobe
