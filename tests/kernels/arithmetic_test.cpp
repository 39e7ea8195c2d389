#include <cmath>

#include "kernels/model/exact_math.h"
#include "kernels/model/weights.h"
#include "tests/support/test.h"

using namespace isoprobe::kernels;

class ArithmeticTest : public QObject {
    Q_OBJECT
private slots:
    void exponential_is_within_two_ulp_of_libm() {
        double worst = 0;
        for (int step = -870'000; step <= 880'000; ++step) {
            const float x = static_cast<float>(step) / 10'000;
            const double exact = std::exp(double{x});
            worst = std::max(worst, std::abs(exponential(x) - exact) / std::ldexp(1, std::ilogb(exact) - 23));
        }
        CHECK_NEAR(worst, 0, 2);
    }

    // A masked key and a merge with an empty span rely on these being exact.
    void exponential_is_exact_at_its_ends() {
        QVERIFY(exponential(0.0F) == 1);
        QVERIFY(exponential(-INFINITY) == 0);
        QVERIFY(std::isfinite(exponential(INFINITY)));
    }

    void exact_functions_agree_with_libm() {
        for (int step = 1; step < 20'000; ++step) {
            const double x = step * 0.0347;
            CHECK_NEAR(exact_log(x * x * x), std::log(x * x * x), 1e-14);
            CHECK_NEAR(exact_exp(-x) / std::exp(-x), 1, 1e-13);
            CHECK_NEAR(exact_sine_cosine(x * x).sine, std::sin(x * x), 1e-15);
            CHECK_NEAR(exact_sine_cosine(-x * x).cosine, std::cos(x * x), 1e-15);
        }
    }

    void bf16_rounds_ties_to_even() {
        QCOMPARE(to_bf16(OneLane::floats(0x3f808000)), 0x3f80);
        QCOMPARE(to_bf16(OneLane::floats(0x3f818000)), 0x3f82);
        QCOMPARE(to_bf16(OneLane::floats(0x3f808001)), 0x3f81);
        QCOMPARE(to_bf16(OneLane::floats(0x7f7fffff)), 0x7f80);
        QCOMPARE(to_bf16(OneLane::floats(0xffffffff)), 0x7fc0);
    }

    void int8_rounds_each_row_on_its_own_scale() {
        const auto as_bf16 = [](std::initializer_list<float> values) {
            std::vector<Bf16> rounded;
            for (const float value : values) rounded.push_back(to_bf16(value));
            return rounded;
        };
        std::vector<Bf16> matrix = as_bf16({127, 1.25, 0, 0, -254, 5.5});
        round_rows_to_int8(matrix, 2);
        QCOMPARE(matrix, as_bf16({127, 1, 0, 0, -254, 6}));
    }
};

ISOPROBE_TEST(ArithmeticTest)
#include "arithmetic_test.moc"
