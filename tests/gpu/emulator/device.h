#pragma once

#include <cstdlib>
#include <string_view>

namespace isoprobe::testing {

/// What ISOPROBE_EMULATED_GPU asks for: "hopper" (the default), "ampere", "unknown" (tensor cores of neither
/// family), "old", "small" (50 MB), "absent" or "driverless".
inline std::string_view emulated_gpu() {
    const char* kind = std::getenv("ISOPROBE_EMULATED_GPU");
    return kind == nullptr ? "hopper" : kind;
}

}  // namespace isoprobe::testing
