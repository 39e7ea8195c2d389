// What can be said of nvcc's output without running it.
#include "engine/base/files.h"
#include "engine/base/regex.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class CompiledTest : public QObject {
    Q_OBJECT

    std::string ptx_;

    std::string first_match(const char* pattern) const {
        const auto matches = Regex(pattern).find_all(ptx_).value();
        return matches.empty() ? "" : std::string(matches.front().whole);
    }

private slots:
    void initTestCase() {
#ifdef ISOPROBE_PTX
        ptx_ = read_file(ISOPROBE_PTX);
#else
        skip_all("this build has no CUDA backend");
#endif
    }

    // An add or a mul with no rounding mode may be fused later, by the assembler or the driver.
    void every_float_operation_rounds_as_on_a_cpu() {
        CHECK_TEXT(first_match(R"(\w+\.(approx|full|ftz)\S*|\w+\.rn\.ftz\S*)"), "");
        CHECK_TEXT(first_match(R"(\b(add|sub|mul|mad|div|rcp|rsqrt)\.f32)"), "");
        CHECK_TEXT(first_match(R"(\b(atom|red)\.\S*)"), "");
        for (const char* expected : {"fma.rn.f32", "add.rn.f32", "div.rn.f32", "sqrt.rn.f32"})
            CHECK_TEXT(first_match(expected), expected);
    }

    void the_matmul_uses_tensor_cores_and_wide_loads() {
        QVERIFY(!first_match(R"(mma\.sync\.aligned\.m16n8k16\.row\.col\.f32\.bf16)").empty());
        QVERIFY(!first_match(R"(ld\.global\.nc\.v4\.[bu]32)").empty());
        CHECK_TEXT(first_match(R"(\b(ld|st)\.local\S*)"), "");
    }
};

ISOPROBE_TEST(CompiledTest)
#include "compiled_test.moc"
