// The files that decide what a local or launched route answers: its weights, and what its command names.
#pragma once

#include "engine/receipts/test_record.h"

namespace isoprobe {

/// Their paths, by the names under which a receipt lists them.
std::map<std::string, std::string> find_model_files(const Suite& suite, const std::string& suite_path);

/// A small file is known by its bytes. Weights are too large to read for each answer of the guard, and are
/// known by their size and time.
FileStamps stamp_model_files(const Suite& suite, const std::string& suite_path);

}  // namespace isoprobe
