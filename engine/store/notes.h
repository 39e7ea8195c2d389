// People's notes on a run, and their edits of its review. They are kept in its file, outside what its
// receipts sign.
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

struct SlideEdit {
    std::string slide;  ///< its id
    std::string title;  ///< empty for isoprobe's own
    std::string text;
    bool hidden = false;
};

// Each throws InputError.

/// The oldest first.
std::vector<RunNote> read_notes(const std::string& run_path);
void add_note(const std::string& run_path, const std::string& text);
void remove_note(const std::string& run_path, std::int64_t id);

/// In the order in which the slides are shown.
std::vector<SlideEdit> read_slide_edits(const std::string& run_path);
void write_slide_edits(const std::string& run_path, const std::vector<SlideEdit>& edits);

}  // namespace isoprobe
