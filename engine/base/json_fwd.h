#pragma once

#include <nlohmann/json_fwd.hpp>

namespace isoprobe {

using Json = nlohmann::json;
/// For output that people read: it keeps keys in the order written.
using OrderedJson = nlohmann::ordered_json;

}  // namespace isoprobe
