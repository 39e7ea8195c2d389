#pragma once

#include <string>

#include "kernels/check/bench.h"

namespace isoprobe::kernels {

/// Times attention alone, for the heads of the plan's `matmuls`. The result is CSV, to which
/// torch_attention.py adds PyTorch's times.
std::string time_attention(const BenchPlan& plan, Backend& backend);

}  // namespace isoprobe::kernels
