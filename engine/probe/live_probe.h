#pragma once

#include "engine/analysis/analysis.h"
#include "engine/probe/probe.h"

namespace isoprobe {

/// `probe`, while another thread follows the run file and calls `publish` a few times a second.
bool probe_live(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
                const std::function<void(const Progress&)>& report,
                const std::function<void(Analysis)>& publish);

}  // namespace isoprobe
