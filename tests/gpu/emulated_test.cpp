// Runs the CUDA source on the emulator. No GPU takes part.
#include <random>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "kernels/check/bench.h"
#include "kernels/check/exercise.h"
#include "kernels/check/selftest.h"
#include "kernels/replay/replay_backend.h"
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
    /// Its exit code and its table.
    std::pair<int, std::string> check_gpu(const std::string& folder,
                                          const std::string& program = ISOPROBE_KERNELS) const {
        const int code = QProcess::execute(source_path("scripts/check-gpu").c_str(),
                                           {scratch_.path(folder).c_str(), "--small", program.c_str()});
        return {code, read_file(scratch_.path(folder + "/summary.txt"))};
    }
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
        QCOMPARE(run_gpu_selftest(true).at(0).result, CheckResult::Fail);
    }

    void running_out_of_memory_names_a_remedy() {
        emulate("small");
        const Exit exit =
            run_serve({model_flag_, "--kernels=standard", "--cache-tokens=1000000", "--port=0"});
        CHECK_CONTAINS(exit.errors, "the GPU is out of memory: it has no room for 257 MB more. Lower");
        QCOMPARE(exit.code, 3);
    }

    void greedy_breaks_ties_low_and_refuses_what_is_not_finite() {
        const auto backend = open_gpu().make_invariant_backend(hopper, Spreading::AsNeeded);
        const auto logits = backend->make_tensor(1, 600, Precision::Float32);
        std::vector<float> values(600);
        values[514] = values[259] = values[515] = 1;
        backend->write(*logits, values);
        QCOMPARE(backend->choose(*logits, std::vector<Draw>(1)).at(0).chosen.token, 259);
        values[599] = NAN;
        backend->write(*logits, values);
        QVERIFY_THROWS_EXCEPTION(std::runtime_error, backend->choose(*logits, std::vector<Draw>(1)));
    }

    void a_gpu_that_dies_fails_the_request_and_ends_the_runner() {
        qputenv("ISOPROBE_EMULATED_FAULT", scratch_.path("fault").c_str());
        Served server(model_, {"--kernels=standard"});
        write_file(scratch_.path("fault"), "");
        const HttpReply reply = server.post("/v1/completions", R"({"prompt": "Hi"})");
        qunsetenv("ISOPROBE_EMULATED_FAULT");
        QCOMPARE(reply.status, 500);
        CHECK_CONTAINS(reply.body, "CUDA failed");
        QCOMPARE(server.await_exit(), 3);
    }

    void random_shapes_equal_their_replay() {
        std::mt19937 random(1);
        const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
        for (int round = 0; round < 16; ++round) {
            const int kv_heads = up_to(2);
            const Exercise exercise{std::to_string(round),
                                    {.layers = 1,
                                     .hidden = 16 * up_to(round % 4 == 0 ? 45 : 10),
                                     .mlp = 16 * up_to(9),
                                     .heads = kv_heads * up_to(round % 4 == 1 ? 17 : 3),
                                     .kv_heads = kv_heads,
                                     .head_dim = 32 * (round % 4 == 1 ? 1 : up_to(8)),
                                     .vocabulary = up_to(300),
                                     .context = 400,
                                     .qkv_bias = round % 3 == 0,
                                     .head_norm = round % 5 == 0},
                                    {round % 8 == 3 ? 240 + up_to(20) : up_to(40), up_to(20), up_to(8), 1}};
            const Spreading spreading = up_to(2) == 1 ? Spreading::AsNeeded : Spreading::Never;
            const Check check =
                compare_results(exercise.name, run_exercise(exercise, make_replay_backend(hopper, {})),
                                run_exercise(exercise, open_gpu().make_invariant_backend(hopper, spreading)));
            QVERIFY2(check.result == CheckResult::Pass, format_checks({check}).c_str());
        }
    }

    void the_device_chooses_as_the_host_does() {
        std::mt19937 random(2);
        const auto one_of = [&](auto first, auto... others) {
            return std::array{first, others...}[random() % (1 + sizeof...(others))];
        };
        const auto backend = open_gpu().make_invariant_backend(hopper, Spreading::AsNeeded);
        for (int round = 0; round < 150; ++round) {
            const int vocabulary = round == 0 ? 151936 : one_of(1, 2, 33, 1025, 5000);
            // Coarse steps make ties, and both zeros are among them.
            const float bound = one_of(0.01F, 3.0F, 60.0F), step = one_of(1e-5F, 0.5F);
            std::vector<float> values = to_floats(seeded_values(round, vocabulary, bound));
            for (float& value : values) value = std::round(value / step) * step;
            const auto logits = backend->make_tensor(1, vocabulary, Precision::Float32);
            backend->write(*logits, values);
            const Draw draw{{one_of(0.0F, 0.01F, 1.0F, 50.0F), one_of(0.0F, 0.3F, 0.999F, 1.0F),
                             one_of(0, 0, 1, 40, 9000), random(), one_of(true, false), one_of(0, 1, 20)},
                            round,
                            one_of(not_forced, not_forced, vocabulary - 1)};
            QVERIFY2(backend->choose(*logits, {&draw, 1}).at(0) == choose_token(values, draw),
                     std::to_string(round).c_str());
        }
    }

    void check_gpu_passes_each_stage_and_claims_no_gpu() {
        const auto [code, summary] = check_gpu("good");
        QVERIFY2(code == 3 && summary.find("FAILED") == std::string::npos, summary.c_str());
        CHECK_CONTAINS(summary, "10 copies under load: invariant 1,");
        CHECK_TEXT(read_file(scratch_.path("good/recorded-steps.txt")),
                   read_file(source_path("kernels/check/h200-edge-cases.txt")));
        CHECK_CONTAINS(read_file(scratch_.path("good/bench.txt")), "decode 2 after 40 sampled");
    }

    void check_gpu_names_the_operation_on_which_a_gpu_is_wrong() {
        emulate("unknown");
        QCOMPARE(check_gpu("bad").first, 1);
        CHECK_CONTAINS(read_file(scratch_.path("bad/selftest.txt")),
                       "long, as hopper: the first to differ is the");
        QVERIFY(read_file(scratch_.path("bad/long-hopper-actual.f32")) !=
                read_file(scratch_.path("bad/long-hopper-expected.f32")));
    }

    void check_gpu_fails_on_a_fault_in_any_stage_and_on_a_silent_check() {
        struct Trial {
            const char *stage, *does, *says;
            int code;
        };
        int number = 0;
        for (const Trial& each :
             {Trial{"bench", "echo 'error: CUDA failed'; exit 2", "FAILED: bench.", 1},
              {"attention", "kill -SEGV $$", "killed by SIGSEGV", 1},
              {"replay", "exit 0", "ended without a result", 1},
              {"bench", "echo 'error: the GPU is out of memory'; exit 2", "bench        skipped", 3}}) {
            const std::string program = scratch_.path("stand-in");
            write_file(program, std::string("#!/bin/sh\nif [ $2 = ") + each.stage + " ]; then " + each.does +
                                    "; fi\necho pass\n");
            std::filesystem::permissions(program, std::filesystem::perms::owner_all);
            const auto [code, summary] = check_gpu("trial-" + std::to_string(++number), program);
            CHECK_CONTAINS(summary, each.says);
            QCOMPARE(code, each.code);
        }
    }

    void the_benchmark_runs_and_skips_a_model_that_does_not_fit() {
        emulate("small");
        const ModelConfig tiny{1, 32, 32, 1, 1, 32, 16, 256};
        ModelConfig huge = tiny;
        huge.vocabulary = 1'000'000;
        const BenchResult result = run_gpu_bench(
            {{"tiny", tiny}, {1, 70}, {{"tiny", tiny}, {"huge", huge}}, {2}, {32}, false, 1}, open_gpu(), {});
        QCOMPARE(result.matmul.size(), 2U);
        QCOMPARE(result.model.size(), 2U);
        CHECK_CONTAINS(format_bench(result), "skipped huge: the GPU is out of memory");
    }
};

ISOPROBE_TEST(EmulatedTest)
#include "emulated_test.moc"
