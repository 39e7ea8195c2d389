#pragma once

#include <string>

namespace isoprobe {

/// A copy of the run file without its prompts, replies and notes. It is built from a list of what may stay,
/// so anything that is added to run files later is left out. Its pass rates, agreement and verdict are the
/// original's, and the receipts that it keeps verify. Throws InputError, and then leaves no file.
/// Returns what whoever shares it should know, in sentences.
std::string write_redacted_copy(const std::string& run_path, const std::string& copy_path);

}  // namespace isoprobe
