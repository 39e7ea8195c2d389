#pragma once

#include <functional>

#include "engine/table/dataset.h"

namespace isoprobe {

inline constexpr std::size_t most_dataset_rows = 20'000'000;

/// Throws InputError beyond that.
void require_few_rows(std::size_t rows, const Location& where);

/// A checked dataset whose rows stay text until they are asked for: parsed, they take many times the memory.
struct DatasetIndex {
    Dataset outline;  ///< without rows
    std::size_t size = 0;
    std::function<Row(std::size_t)> row;
    std::size_t cells = 0;
};

/// Takes what `parse_dataset` takes.
DatasetIndex index_dataset(const NamedFile& file, const std::vector<std::string>& wanted);

}  // namespace isoprobe
