// What can be said of nvcc's output without running it.
#include <QProcess>
#include <QStandardPaths>
#include <filesystem>

#include "engine/base/files.h"
#include "engine/base/regex.h"
#include "engine/base/text.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class CompiledTest : public QObject {
    Q_OBJECT

    std::string folder_, ptx_;

    std::string first_match(const char* pattern) const {
        const auto matches = Regex(pattern).find_all(ptx_).value();
        return matches.empty() ? "" : std::string(matches.front().whole);
    }

    /// For each decode matmul, the most loads of weights with no mma between them. Only those are marked
    /// "evict first".
    static std::map<std::string, int> loads_in_flight(const std::string& code) {
        std::map<std::string, int> most;
        std::string kernel;
        int loads = 0;
        for (const std::string_view line : split(code, '\n')) {
            if (line.starts_with(".text.")) kernel = line;
            if (line.find("HMMA") != std::string::npos) loads = 0;
            if (line.find("LDG.E.EF.128") != std::string::npos)
                most[kernel] = std::max(most[kernel], ++loads);
        }
        return most;
    }

private slots:
    void initTestCase() {
#ifdef ISOPROBE_CUDA_OUTPUT
        folder_ = ISOPROBE_CUDA_OUTPUT;
        ptx_ = read_file(folder_ + "/library.ptx");
#else
        skip_all("this build has no CUDA backend");
#endif
    }

    // An add or a mul with no rounding mode may be fused later, by the assembler or the driver.
    void every_float_operation_rounds_as_on_a_cpu() {
        CHECK_TEXT(first_match(R"(\w+\.(approx|full|ftz)\S*|\w+\.rn\.ftz\S*)"), "");
        CHECK_TEXT(first_match(R"(\b(add|sub|mul|mad|div|rcp|rsqrt)\.f32)"), "");
        CHECK_TEXT(first_match(R"(\b(atom|red)\.\S*f(16|32|64)\S*)"), "");
        for (const char* expected : {"fma.rn.f32", "add.rn.f32", "div.rn.f32", "sqrt.rn.f32"})
            CHECK_TEXT(first_match(expected), expected);
    }

    void the_matmul_uses_tensor_cores_and_wide_loads() {
        QVERIFY(!first_match(R"(mma\.sync\.aligned\.m16n8k16\.row\.col\.f32\.bf16)").empty());
        QVERIFY(!first_match(R"(cp\.async\.cg\.shared\.global)").empty());
        CHECK_TEXT(first_match(R"(\b(ld|st)\.local\S*)"), "");
    }

    // PTX shows neither, since the assembler orders the loads and assigns the registers.
    void nothing_spills_and_decode_keeps_eight_loads_in_flight() {
        QString tool =
            QStandardPaths::findExecutable("nvdisasm", {beside_program("../gpu-tools/bin").c_str()});
        if (tool.isEmpty()) tool = QStandardPaths::findExecutable("nvdisasm");
        if (tool.isEmpty()) SKIP_TEST("run tests/gpu/install-tools for nvdisasm");
        int targets = 0;
        for (const auto& file : std::filesystem::directory_iterator(folder_)) {
            if (file.path().extension() != ".cubin") continue;
            ++targets;
            QProcess process;
            process.start(tool, {"-c", file.path().c_str()});
            QVERIFY(process.waitForFinished() && process.exitCode() == 0);
            const std::string code = process.readAllStandardOutput().toStdString();
            QVERIFY2(code.find(" STL") == std::string::npos, file.path().c_str());
            const std::map<std::string, int> loads = loads_in_flight(code);
            QCOMPARE(loads.size(), 3U);
            for (const auto& [kernel, count] : loads)
                QVERIFY2(count >= 8, (file.path().string() + kernel).c_str());
        }
        QVERIFY(targets >= 2);
    }
};

ISOPROBE_TEST(CompiledTest)
#include "compiled_test.moc"
