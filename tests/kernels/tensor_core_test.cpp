#include <cmath>
#include <fstream>
#include <random>

#include "kernels/check/recorded_steps.h"
#include "kernels/model/weights.h"
#include "tests/kernels/wide_lanes.h"
#include "tests/support/test.h"

using namespace isoprobe::kernels;
using namespace isoprobe::testing;

namespace {

std::vector<RecordedStep> steps_in(const std::string& path, const TensorCore& core) {
    std::ifstream lines(path);
    return read_recorded_steps(lines, core);
}

void check_every_path(const std::vector<RecordedStep>& steps, const TensorCore& core) {
    std::vector<const InstructionSet*> sets = supported_instruction_sets();
    sets.push_back(&wide_instructions);
    const std::vector<Check> checks = check_recorded_steps(steps, core, sets);
    QVERIFY2(all_passed(checks), format_checks(checks).c_str());
}

}  // namespace

class TensorCoreTest : public QObject {
    Q_OBJECT
private slots:
    // Zeros, subnormals, underflow, cancellation and wide ranges, recorded on an H200.
    void gives_the_h200s_edge_cases() {
        const auto steps = steps_in(source_path("kernels/check/h200-edge-cases.txt"), hopper);
        QCOMPARE(steps.size(), 1284U);
        check_every_path(steps, hopper);
        for (const Check& check : check_recorded_steps(steps, ampere))
            QCOMPARE(check.result, CheckResult::Fail);
    }

    void gives_the_published_steps_of_four_gpus() {
        if (public_data("tensor-core").empty())
            SKIP_TEST("no tensor-core recordings; set ISOPROBE_TEST_DATA");
        for (const auto& [gpu, core] :
             {std::pair{"a100", ampere}, {"l40s", ampere}, {"h100", hopper}, {"b200", hopper}}) {
            const auto steps = steps_in(public_data(std::string("tensor-core/") + gpu + "-steps.txt"), core);
            QCOMPARE(steps.size(), 2000U);
            check_every_path(steps, core);
        }
    }

    // 16 × (255/128)² + (2 - 2^-23) is 65.5009765625 - 2^-23: over 2^31 units of 2^-25, and cut to 24 bits.
    void a_sum_may_overflow_32_bits() {
        const std::vector<Bf16> largest(16, 0x3fff);
        const float result = 65.5009765625F - 0x1p-17F;
        check_every_path({{largest, largest, 2 - 0x1p-23F, result},
                          {largest, std::vector<Bf16>(16, 0xbfff), -2 + 0x1p-23F, -result}},
                         hopper);
    }

    void vectors_equal_the_scalar_model_at_every_exponent() {
        std::mt19937 random(1);
        const auto near = [&](int field, unsigned spread) {
            const int bounded = std::clamp(field - static_cast<int>(random() % spread), 0, 254);
            return random() % 8 == 0 ? 0.0F : OneLane::floats((random() & 0x807fffffU) | bounded << 23U);
        };
        const auto cut = [](float x) { return static_cast<Bf16>(OneLane::bits(x) >> 16U); };
        for (const TensorCore* core : tensor_cores) {
            std::vector<RecordedStep> steps;
            for (int trial = 0; trial < 10'000; ++trial) {
                const int left = trial % 255;
                const int right = static_cast<int>(random() % 255);
                const unsigned spread = 1U << random() % 7;
                RecordedStep step{{}, {}, near(left + right - 120, 32)};
                for (int i = 0; i < 32; ++i) {
                    step.a.push_back(cut(near(left, spread)));
                    step.b.push_back(cut(near(right, spread)));
                }
                step.result = tensor_core_dot(*core, to_floats(step.a).data(), to_floats(step.b).data(), 32,
                                              step.accumulator);
                if (!std::isnan(step.result)) steps.push_back(step);
            }
            QVERIFY(steps.size() > 8000);
            check_every_path(steps, *core);
        }
    }
};

ISOPROBE_TEST(TensorCoreTest)
#include "tensor_core_test.moc"
