#pragma once

#include <string>

#include "engine/suite/suite.h"

namespace isoprobe {

/// Of what is sent, where to, and what counts as the same. Gates, scorers, rollouts, pacing, prices and
/// credentials are left out: changing them neither ends a test's worth nor wipes out a divergence.
std::string suite_digest(const Suite& suite);

inline constexpr const char* sampling_header = "X-Isoprobe-Sampling-Signature";

/// As JSON: each eval's sampling parameters, and each route's overrides.
std::string sampling_configuration(const Suite& suite);
/// Its SHA-256.
std::string sampling_signature(const Suite& suite);

}  // namespace isoprobe
