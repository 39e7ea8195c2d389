#pragma once

#include "engine/analysis/causes/attributes.h"

namespace isoprobe {

/// The recorded attributes that go with the outputs, the one that accounts for the most first. Each is tested
/// with those before it held fixed. Time comes last.
std::vector<AttributeSplit> find_attribute_splits(const Replies& replies, const ReplySample& sample);

}  // namespace isoprobe
