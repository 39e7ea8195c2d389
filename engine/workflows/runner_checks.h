// What isoprobe-serve finds out about this machine. Each call starts it, and throws on failure or cancelling.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "engine/suite/suite_file.h"

namespace isoprobe {

struct SelfCheck {
    std::string name;
    std::string result;  ///< pass, fail or skipped
    std::string detail;
};
std::vector<SelfCheck> run_self_test(const std::atomic<bool>& cancelled);

struct WorkloadSpeed {
    std::string workload;
    double invariant = 0;  ///< tokens a second
    double standard = 0;
    double ratio = 0;
};
struct DeterminismCost {
    std::string device;
    std::string peer;  ///< the library behind the standard kernels
    std::vector<WorkloadSpeed> speeds;
};
DeterminismCost measure_determinism_cost(const std::string& device, const std::atomic<bool>& cancelled);

/// The local lab, with a route on the GPU for each kind of kernels that passes its check there.
Suite load_lab(const SuiteOverrides& overrides = {});

}  // namespace isoprobe
