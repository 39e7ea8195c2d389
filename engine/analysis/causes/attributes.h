// What was recorded about a reply besides its output, and which cause each such thing suggests.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/analysis/causes/attribute_split.h"

namespace isoprobe {

struct Attribute {
    std::string name;
    std::string phrase;  ///< "the reported model", "the column "gpu""
    CauseKind suggests;
    std::vector<std::vector<std::string>> values;  ///< laid out as the sightings; empty where not recorded
};

/// Those that take several values, in the order of their causes.
std::vector<Attribute> varying_attributes(const Replies& replies, const RepliesByCase& by_case);

/// Whether an imported column looks like a measure of the reply, such as its hash, length or score. Such a
/// column follows the output without causing it.
bool is_named_as_result(const std::string& column);

}  // namespace isoprobe
