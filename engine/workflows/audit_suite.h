#pragma once

#include "engine/suite/suite.h"

namespace isoprobe {

/// The suite's routes, less the reference, with open questions at temperature 0. Those have the near ties
/// that an audit needs, which a task with short and sure answers lacks. Each is asked twice, which tells
/// sampling from a steady fault.
Suite audit_suite(const Suite& suite, const std::string& reference, int tokens, std::uint64_t seed);

}  // namespace isoprobe
