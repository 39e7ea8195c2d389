#pragma once

#include <string>

namespace isoprobe {

inline constexpr const char* redacted_copy_caveat =
    "It keeps each text's hash, from which a short text can be guessed, and the names of the cases.";

/// A copy of the run file without its prompts, replies and notes. Its receipts still verify, and its pass
/// rates and sameness are the original's. Throws InputError, and then leaves no file.
void write_redacted_copy(const std::string& run_path, const std::string& copy_path);

}  // namespace isoprobe
