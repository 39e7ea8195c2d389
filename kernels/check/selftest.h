#pragma once

#include <memory>

#include "kernels/check/check.h"
#include "kernels/model/backend.h"

namespace isoprobe::kernels {

/// Runs a seeded model on `backend` under several kinds of traffic, against the scalar reference's logits
/// in the backend's arithmetic.
Check check_against_reference(std::string name, std::unique_ptr<Backend> backend);

/// Checks this machine's kernels with seeded weights.
std::vector<Check> run_selftest();

}  // namespace isoprobe::kernels
