#pragma once

#include <string>
#include <vector>

#include "engine/analysis/replies.h"

namespace isoprobe {

/// For each case, one route's replies in the order in which they were asked for.
using Sightings = std::vector<std::vector<const Outcome*>>;

Sightings measured_replies(const Replies& replies, int route);

/// The recorded attributes that go with the outputs, in the order of the causes that they suggest.
std::vector<AttributeSplit> find_attribute_splits(const Replies& replies, const Sightings& sightings);

}  // namespace isoprobe
