// Reports for spreadsheets and CI. In each, a model's or a user's text stays text.
#pragma once

#include <string>

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// A row for each variant of each case on each route. Text that a spreadsheet would take for a formula
/// gets an apostrophe before it.
std::string csv_report(const Analysis& analysis);

std::string markdown_report(const Analysis& analysis);

/// A test suite for each eval, with a test for each route and one for determinism where that is required.
std::string junit_report(const Analysis& analysis);

}  // namespace isoprobe
