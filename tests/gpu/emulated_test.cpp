// Runs the CUDA source on the emulator. No GPU takes part.
#include "engine/base/files.h"
#include "engine/base/json.h"
#include "kernels/check/bench.h"
#include "kernels/check/selftest.h"
#include "tests/runner/served.h"
#include "tests/support/test.h"
#include "tests/support/tiny_model.h"

using namespace isoprobe;
using namespace isoprobe::kernels;
using namespace isoprobe::testing;

class EmulatedTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    std::string model_ = write_tiny_model(scratch_.path("tiny"));
    QString model_flag_ = QString::fromStdString("--model=" + model_);

    static void emulate(const char* kind) { qputenv("ISOPROBE_EMULATED_GPU", kind); }
    static Json health_of(const Served& server) { return Json::parse(server.get("/health").body); }

private slots:
    void init() {
        qputenv("ISOPROBE_CUDA_LIBRARY", beside_program("libemulated_cuda.so").c_str());
        emulate("hopper");
    }

    void the_kernels_equal_replay_under_any_load() {
        const std::vector<Check> checks = run_gpu_selftest();
        qInfo("\n%s", format_checks(checks).c_str());
        QCOMPARE(checks.size(), 3U);
        for (const Check& check : checks) QCOMPARE(check.result, CheckResult::Pass);
        CHECK_CONTAINS(checks[0].detail, "hopper");
    }

    void auto_finds_the_family_and_a_cpu_replays_its_replies() {
        emulate("ampere");
        const Served server(model_);
        CHECK_JSON(health_of(server)["arithmetic"], "ampere");
        CHECK_CONTAINS(as_text(health_of(server)["device"]), "an emulated GPU");
        std::string lines;
        for (const bool sampled : {false, true}) {
            const Json request = {{"messages", {{{"role", "user"}, {"content", "Hi"}}}},
                                  {"temperature", sampled ? 1 : 0},
                                  {"logprobs", sampled},
                                  {"max_tokens", 12}};
            lines += dump(Json{{"request", request}, {"response", server.chat(request)}}) + "\n";
        }
        const Exit exit = run_serve({"replay", model_flag_, "--arithmetic=ampere"}, lines);
        QVERIFY2(exit.code == 0, (exit.out + exit.errors).c_str());
    }

    void a_gpu_that_cannot_be_used_is_passed_over_with_the_reason() {
        for (const auto& [kind, reason] : {std::pair{"driverless", "there is no NVIDIA driver"},
                                           {"absent", "finds no GPU"},
                                           {"old", "compute capability 7.0 is too old"},
                                           {"unknown", "does not give the bits of any known arithmetic"}}) {
            emulate(kind);
            const Json health = health_of(Served(model_));
            CHECK_JSON(health["arithmetic"], "fma");
            CHECK_CONTAINS(as_text(health["device"]), reason);
            const Exit exit = run_serve({model_flag_, "--device=cuda", "--port=0"});
            CHECK_CONTAINS(exit.errors, reason);
            QCOMPARE(exit.code, 2);
        }
    }

    void the_selftest_fails_a_wrong_gpu_and_skips_a_missing_one() {
        emulate("unknown");
        QVERIFY(!all_passed(run_gpu_selftest()));
        qputenv("ISOPROBE_CUDA_LIBRARY", "/no/such/library.so");
        QCOMPARE(run_gpu_selftest().at(0).result, CheckResult::Skipped);
    }

    void running_out_of_memory_names_a_remedy() {
        emulate("small");
        const Exit exit =
            run_serve({model_flag_, "--kernels=standard", "--cache-tokens=1000000", "--port=0"});
        CHECK_CONTAINS(exit.errors, "the GPU is out of memory: it has no room for 257 MB more. Lower");
        QCOMPARE(exit.code, 3);
    }

    void greedy_breaks_ties_low_and_refuses_what_is_not_finite() {
        const auto backend = open_gpu().make_invariant_backend(hopper, {});
        const auto logits = backend->make_tensor(1, 600, Precision::Float32);
        std::vector<float> values(600);
        values[514] = values[259] = values[515] = 1;
        backend->write(*logits, values);
        QCOMPARE(backend->choose(*logits, std::vector<Draw>(1)).at(0).chosen.token, 259);
        values[599] = NAN;
        backend->write(*logits, values);
        QVERIFY_THROWS_EXCEPTION(std::runtime_error, backend->choose(*logits, std::vector<Draw>(1)));
    }

    void the_benchmark_runs_and_skips_a_model_that_does_not_fit() {
        emulate("small");
        const ModelConfig tiny{1, 32, 32, 1, 1, 32, 16, 256};
        ModelConfig huge = tiny;
        huge.vocabulary = 1'000'000;
        const BenchResult result = run_gpu_bench(
            {{"tiny", tiny}, {1, 70}, {{"tiny", tiny}, {"huge", huge}}, {2}, 1}, open_gpu(), {});
        QCOMPARE(result.matmul.size(), 2U);
        QCOMPARE(result.model.size(), 2U);
        CHECK_CONTAINS(format_bench(result), "skipped huge: the GPU is out of memory");
    }
};

ISOPROBE_TEST(EmulatedTest)
#include "emulated_test.moc"
