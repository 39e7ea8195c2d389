#pragma once

#include "engine/suite/dataset_index.h"

namespace isoprobe {

/// promptfoo's results as rows with our own field names; nothing if the file is anything else.
std::optional<DatasetIndex> read_promptfoo_results(const NamedFile& file);

}  // namespace isoprobe
