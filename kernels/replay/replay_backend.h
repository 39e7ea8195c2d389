#pragma once

#include "kernels/cpu/cpu_backend.h"
#include "kernels/replay/tensor_core.h"

namespace isoprobe::kernels {

/// Computes on a CPU the bits that the invariant CUDA backend defines for a GPU with these tensor cores.
/// Only the matmul differs from the "fma" arithmetic.
std::unique_ptr<Backend> make_replay_backend(const TensorCore& core, const CpuOptions& options);

}  // namespace isoprobe::kernels
