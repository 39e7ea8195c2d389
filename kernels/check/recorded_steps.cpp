#include "kernels/check/recorded_steps.h"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "kernels/cpu/panel_matrix.h"
#include "kernels/model/weights.h"

namespace isoprobe::kernels {
namespace {

std::vector<Bf16> hex_values(const std::string& digits) {
    std::vector<Bf16> values;
    for (std::size_t at = 0; at < digits.size(); at += 4)
        values.push_back(static_cast<Bf16>(std::stoul(digits.substr(at, 4), nullptr, 16)));
    return values;
}

float hex_float(const std::string& digits) {
    return OneLane::floats(static_cast<std::uint32_t>(std::stoul(digits, nullptr, 16)));
}

/// Runs the step in one lane of a panel, chosen by `turn`.
float vector_result(const RecordedStep& step, const TensorCore& core, const InstructionSet& set,
                    std::size_t turn) {
    const int inputs = static_cast<int>(step.a.size());
    const int outputs = 2 * set.lanes;
    const std::size_t lane = turn % outputs;
    std::vector<Bf16> weights(step.b.size() * outputs);
    std::ranges::copy(step.b, &weights[lane * inputs]);
    HostArena arena(0);
    const PanelMatrix matrix(weights, outputs, inputs, set.lanes, arena);
    const std::vector<float> in = to_floats(step.a);
    std::vector<std::int32_t> exponents(inputs);
    std::ranges::transform(in, exponents.begin(), [](float x) { return aligning_exponent(x); });
    std::vector<float> sums(outputs);
    sums[lane] = step.accumulator;
    set.tensor_core_chains(
        {&core, in.data(), exponents.data(), 1, inputs, matrix.first_word(0), 0, inputs, sums.data()});
    return sums[lane];
}

}  // namespace

std::vector<RecordedStep> read_recorded_steps(std::istream& lines, const TensorCore& core) {
    std::vector<RecordedStep> steps;
    for (std::string line; std::getline(lines, line);) {
        const int number = static_cast<int>(steps.size()) + 1;
        std::string a, b, accumulator, result, extra;
        std::istringstream(line) >> a >> b >> accumulator >> result >> extra;
        if (line.find_first_not_of("0123456789abcdefABCDEF \t\r") != std::string::npos || a.size() % 4 != 0 ||
            b.size() != a.size() || accumulator.size() != 8 || result.size() != 8 || !extra.empty()) {
            throw BadRecording{number, "this is not a recorded step"};
        }
        if (a.size() / 4 % core.products != 0) {
            throw BadRecording{number, "it has " + std::to_string(a.size() / 4) +
                                           " products, and a step of " + core.name + " takes " +
                                           std::to_string(core.products)};
        }
        steps.push_back({hex_values(a), hex_values(b), hex_float(accumulator), hex_float(result)});
    }
    if (steps.empty()) throw BadRecording{0, "it holds no steps"};
    return steps;
}

std::string format_recorded_steps(const std::vector<RecordedStep>& steps) {
    std::ostringstream text;
    text << std::hex << std::setfill('0');
    for (const RecordedStep& step : steps) {
        for (const std::vector<Bf16>* values : {&step.a, &step.b}) {
            for (const Bf16 value : *values) text << std::setw(4) << value;
            text << ' ';
        }
        text << std::setw(8) << OneLane::bits(step.accumulator) << ' ' << std::setw(8)
             << OneLane::bits(step.result) << '\n';
    }
    return text.str();
}

std::vector<Check> check_recorded_steps(const std::vector<RecordedStep>& steps, const TensorCore& core,
                                        const std::vector<const InstructionSet*>& sets) {
    std::vector<Check> checks;
    const auto check = [&](const std::string& path, const auto& compute) {
        std::vector<float> recorded;
        std::vector<float> computed;
        for (const RecordedStep& step : steps) {
            computed.push_back(compute(step, recorded.size()));
            recorded.push_back(step.result);
        }
        const std::string name = std::string(core.name) + " (" + path + ") gives the recorded steps";
        checks.push_back(compare_bits(name, recorded, computed));
    };
    check("scalar", [&](const RecordedStep& step, std::size_t /*turn*/) {
        return tensor_core_dot(core, to_floats(step.a).data(), to_floats(step.b).data(),
                               static_cast<int>(step.a.size()), step.accumulator);
    });
    for (const InstructionSet* set : sets) {
        check(set->name, [&](const RecordedStep& step, std::size_t turn) {
            return vector_result(step, core, *set, turn);
        });
    }
    return checks;
}

}  // namespace isoprobe::kernels
