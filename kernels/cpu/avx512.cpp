#include "kernels/cpu/avx512_lanes.h"
#include "kernels/cpu/vector_kernels.h"

namespace isoprobe::kernels {
namespace {

struct Avx512 : Avx512Lanes {};

}  // namespace

constinit const InstructionSet avx512_instructions = instruction_set<Avx512>("avx512");

}  // namespace isoprobe::kernels
