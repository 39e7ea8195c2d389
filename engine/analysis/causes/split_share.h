#pragma once

#include "engine/analysis/causes/attributes.h"
#include "engine/analysis/causes/shares.h"

namespace isoprobe {

/// The unusual replies that the route would not have given if the attribute had always had its best value.
/// `sample` is the route's measured replies.
Claim claim_of_attribute(const Shares& shares, int route, const ReplySample& sample,
                         const Attribute& attribute);

}  // namespace isoprobe
