// Holds the tensor-core model to steps that were recorded on a GPU.
#pragma once

#include <istream>
#include <vector>

#include "kernels/check/check.h"
#include "kernels/cpu/instruction_set.h"

namespace isoprobe::kernels {

/// One step, or a chain of them.
struct RecordedStep {
    std::vector<Bf16> a, b;
    float accumulator = 0;
    float result = 0;
};

struct BadRecording {
    int line;
    std::string problem;
};

/// A line has four fields in hex: the bf16 values of a, those of b, and the fp32 accumulator and result.
/// Throws BadRecording.
std::vector<RecordedStep> read_recorded_steps(std::istream& lines, const TensorCore& core);

std::string format_recorded_steps(const std::vector<RecordedStep>& steps);

/// A check for the scalar model, and one for each of `sets`.
std::vector<Check> check_recorded_steps(
    const std::vector<RecordedStep>& steps, const TensorCore& core,
    const std::vector<const InstructionSet*>& sets = supported_instruction_sets());

}  // namespace isoprobe::kernels
