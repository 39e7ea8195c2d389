#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "engine/providers/signing.h"

namespace isoprobe {

struct FetchedCredential {
    Credential credential;
    bool renewable = false;  ///< a command gave it, and may give another
    std::int64_t renew_at_us = 0;
};

/// From the environment, unless `profile` names one; else from AWS's credentials and config files, running
/// the profile's credential_process. It never asks an instance's metadata service. Throws InputError.
FetchedCredential find_aws_credential(const std::string& profile, const std::atomic<bool>& cancelled);

}  // namespace isoprobe
