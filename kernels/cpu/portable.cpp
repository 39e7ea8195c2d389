#include "kernels/cpu/vector_kernels.h"

namespace isoprobe::kernels {
namespace {

struct Portable : Lanes<4, 12> {};

}  // namespace

constinit const InstructionSet portable_instructions = instruction_set<Portable>("portable");

}  // namespace isoprobe::kernels
