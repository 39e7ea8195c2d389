#pragma once

#include "engine/report/document/text_layout.h"

namespace isoprobe {

/// In quotes. Text that a spreadsheet would take for a formula gets an apostrophe before it.
std::string csv_cell(std::string_view text);
/// Numbers stay numbers, and every other cell is such a text.
std::string csv_text(const Table& table);

}  // namespace isoprobe
