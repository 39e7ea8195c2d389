#pragma once

#include "engine/base/json_fwd.h"
#include "engine/suite/setting.h"

namespace isoprobe {

/// With its keys in the order written.
OrderedJson setting_as_json(const Setting& setting);
/// The same for a mapping or list; text names a JSON file, from the suite's folder.
OrderedJson setting_or_file_as_json(const Setting& setting);

}  // namespace isoprobe
