#pragma once

#include "kernels/cpu/instruction_set.h"

namespace isoprobe::testing {

/// AVX-512's tile shapes in the compiler's generic vectors, which run on any CPU.
extern const kernels::InstructionSet wide_instructions;

}  // namespace isoprobe::testing
