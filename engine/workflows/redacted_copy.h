#pragma once

#include <string>

namespace isoprobe {

inline constexpr const char* redacted_copy_caveat =
    "It keeps each text's hash, from which a short text can be guessed, and the names of routes, models and "
    "cases.";

/// A copy of the run file without its prompts, replies and notes. It is built from a list of what may stay,
/// so anything that is added to run files later is left out. Its pass rates, sameness and verdict are the
/// original's, and the receipts that it keeps verify. Throws InputError, and then leaves no file.
void write_redacted_copy(const std::string& run_path, const std::string& copy_path);

}  // namespace isoprobe
