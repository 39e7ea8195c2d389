#include "tests/kernels/wide_lanes.h"

#include "kernels/cpu/vector_kernels.h"

namespace isoprobe::testing {
namespace {

struct Wide : kernels::Lanes<16, 24> {};

}  // namespace

constinit const kernels::InstructionSet wide_instructions = kernels::instruction_set<Wide>("16 lanes");

}  // namespace isoprobe::testing
