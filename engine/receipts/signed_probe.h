#pragma once

#include "engine/probe/probe.h"

namespace isoprobe {

/// `probe`, as the programs run it for a user's suite.
bool probe_and_sign(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
                    const ProgressReport& report);

}  // namespace isoprobe
