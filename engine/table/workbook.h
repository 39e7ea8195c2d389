#pragma once

#include "engine/base/spooled_text.h"

namespace isoprobe {

/// The first visible sheet of an .xlsx file, with its dates in ISO 8601. Throws InputError.
SpooledText workbook_as_csv(const std::string& path);

}  // namespace isoprobe
