#pragma once

#include <memory>

#include "kernels/cpu/instruction_set.h"
#include "kernels/model/backend.h"

namespace isoprobe::kernels {

struct CpuOptions {
    int threads = 1;
    const InstructionSet* instructions = supported_instruction_sets().front();
};

/// A row's bits depend on nothing but its own sequence.
std::unique_ptr<Backend> make_invariant_cpu_backend(const CpuOptions& options);

/// What servers ordinarily do: OpenBLAS, and attention split by the current load.
/// Throws std::runtime_error if OpenBLAS is not installed.
std::unique_ptr<Backend> make_standard_cpu_backend(const CpuOptions& options);

}  // namespace isoprobe::kernels
