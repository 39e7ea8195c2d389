#pragma once

#include <memory>

#include "kernels/check/check.h"
#include "kernels/cpu/instruction_set.h"

namespace isoprobe::kernels {

/// Runs a seeded model on `backend` under several kinds of traffic, against the scalar reference's logits
/// in the backend's arithmetic.
Check check_against_reference(std::unique_ptr<Backend> backend);

/// Holds one instruction set to the recorded digests with no scalar reference between, which suits an
/// emulator.
std::vector<Check> check_recorded_digests(const InstructionSet& instructions);

/// With no GPU to use, it is one check with the reason, which fails if a GPU is required and is else skipped.
std::vector<Check> run_gpu_selftest(bool requires_gpu = false);

/// Checks this machine's CPU and GPU kernels with seeded weights.
std::vector<Check> run_selftest(bool requires_gpu = false);

}  // namespace isoprobe::kernels
