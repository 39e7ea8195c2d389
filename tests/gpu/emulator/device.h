#pragma once

#include <cstdlib>
#include <filesystem>
#include <string_view>

namespace isoprobe::testing {

/// What ISOPROBE_EMULATED_GPU asks for: "hopper" (the default), "ampere", "unknown" (tensor cores of neither
/// family), "old", "small" (50 MB), "absent" or "driverless".
inline std::string_view emulated_gpu() {
    const char* kind = std::getenv("ISOPROBE_EMULATED_GPU");
    return kind == nullptr ? "hopper" : kind;
}

/// Every kernel faults once the file that ISOPROBE_EMULATED_FAULT names exists.
inline bool is_fault_planted() {
    const char* path = std::getenv("ISOPROBE_EMULATED_FAULT");
    return path != nullptr && std::filesystem::exists(path);
}

bool is_on_device(const void* address, std::size_t bytes);

}  // namespace isoprobe::testing
