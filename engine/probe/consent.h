// A suite may come from anyone. What it could do to its user needs their leave.
#pragma once

#include "engine/probe/probe_options.h"
#include "engine/suite/suite.h"

namespace isoprobe {

struct KeyTransfer {
    std::string route;
    std::string secret;  ///< such as "the key in MY_KEY"
    std::string host;

    std::string describe() const;
};

std::vector<const Route*> judges_of(const Suite& suite);
/// The routes that would be probed, and the judges.
std::vector<const Route*> routes_in_use(const Suite& suite, const ProbeOptions& options);

/// The keys that would go to a host that is not on this machine, not a provider's, and not allowed in
/// `options` or ISOPROBE_ALLOW_HOSTS.
std::vector<KeyTransfer> unapproved_transfers(const std::vector<const Route*>& routes,
                                              const ProbeOptions& options);
/// Every command and transfer that needs consent, each as a sentence without its full stop.
std::vector<std::string> actions_needing_consent(const Suite& suite, const ProbeOptions& options);

/// Throws InputError for a command or a transfer without consent, and for a key that would travel in the
/// clear.
void require_consent(const std::vector<const Route*>& routes, const ProbeOptions& options);
void require_consent_to_apps(const Suite& suite, const ProbeOptions& options);

}  // namespace isoprobe
