// No GPU is trusted by its name. These small checks run on it before it is used.
#pragma once

#include "kernels/check/exercise.h"
#include "kernels/cpu/cpu_backend.h"
#include "kernels/cuda/gpu.h"

namespace isoprobe::kernels {

/// Small, and together they reach every kernel.
const std::vector<Exercise>& startup_exercises();

/// The family whose replay equals the GPU's invariant kernels in every bit, on those. Throws
/// std::runtime_error if there is none.
const TensorCore& find_family(const Gpu& gpu, const CpuOptions& host);

/// Whether the GPU's standard kernels agree with the CPU within rounding, on the same models.
Check check_gpu_standard(const Gpu& gpu, const CpuOptions& host);
/// The same, but throws std::runtime_error if they do not.
void require_sound_standard(const Gpu& gpu, const CpuOptions& host);

}  // namespace isoprobe::kernels
