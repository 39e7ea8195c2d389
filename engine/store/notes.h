// People's notes on a run. They are kept in its file, outside what its receipts sign.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace isoprobe {

struct RunNote {
    std::int64_t id = 0;
    std::int64_t time_us = 0;
    std::string text;
};

// Each throws InputError.

/// The oldest first.
std::vector<RunNote> read_notes(const std::string& run_path);
void add_note(const std::string& run_path, const std::string& text);
void remove_note(const std::string& run_path, std::int64_t id);

}  // namespace isoprobe
