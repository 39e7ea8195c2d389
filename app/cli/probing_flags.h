// What the commands that send requests share.
#pragma once

#include <atomic>

#include "app/cli/command_table.h"
#include "engine/probe/probe_options.h"
#include "engine/suite/suite.h"

namespace isoprobe::cli {

/// --allow-launch and --allow-host.
void add_consent_flags(const Command& command, ProbeOptions& options);
/// Those, --max-requests, --max-cost and --vantage.
void add_probing_flags(const Command& command, ProbeOptions& options);

/// On a terminal, asks leave for keys that would go to unknown hosts. With nobody to ask, they are left to be
/// refused.
void settle_hosts(const std::vector<const Route*>& routes, ProbeOptions& options);

/// --pass-rate, --agreement and --threshold.
void add_gate_flags(const Command& command, std::optional<double>& pass_rate,
                    std::optional<double>& agreement, std::optional<double>& threshold);

/// The first SIGINT or SIGTERM sets the result; a second has its usual effect.
const std::atomic<bool>& stop_cleanly_on_signals();

}  // namespace isoprobe::cli
