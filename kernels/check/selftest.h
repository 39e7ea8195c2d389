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

/// One skipped check, with the reason, if there is no GPU to use.
std::vector<Check> run_gpu_selftest();

/// Checks this machine's CPU and GPU kernels with seeded weights.
std::vector<Check> run_selftest();

}  // namespace isoprobe::kernels
