#include <algorithm>
#include <cmath>

#include "kernels/check/selftest.h"
#include "kernels/check/workload.h"
#include "kernels/model/host_memory.h"
#include "kernels/model/thread_pool.h"
#include "kernels/reference/reference_backend.h"
#include "kernels/replay/replay_backend.h"
#include "tests/kernels/wide_lanes.h"
#include "tests/support/test.h"

using namespace isoprobe::kernels;
using namespace isoprobe::testing;

class InvarianceTest : public QObject {
    Q_OBJECT
private slots:
    void the_selftest_passes() {
        const std::vector<Check> checks = run_selftest();
        qInfo("\n%s", format_checks(checks).c_str());
        QVERIFY(all_passed(checks));
    }

    void each_instruction_set_gives_the_recorded_digests() {
        for (const InstructionSet* instructions : supported_instruction_sets()) {
            const std::vector<Check> checks = check_recorded_digests(*instructions);
            QVERIFY2(all_passed(checks), format_checks(checks).c_str());
        }
    }

    // Instructions that take two inputs at once flush subnormal numbers, which the smaller scales give.
    void tiny_and_huge_products_keep_their_bits() {
        constexpr int rows = 13, inputs = 96, outputs = 40;
        const auto product = [](const std::unique_ptr<Backend>& backend, int weight_scale, int input_scale) {
            const auto matrix = backend->make_matrix(
                seeded_values(1, std::size_t{outputs} * inputs, std::ldexp(1.0F, weight_scale)), outputs,
                inputs);
            const auto in = backend->make_tensor(rows, inputs, Precision::Bfloat16),
                       out = backend->make_tensor(rows, outputs, Precision::Float32);
            backend->write(
                *in, to_floats(seeded_values(2, std::size_t{rows} * inputs, std::ldexp(1.0F, input_scale))));
            backend->project(*in, rows, *matrix, Write::Replace, *out);
            return backend->read(*out, rows);
        };
        const auto reference = make_reference_backend(nullptr);
        for (const InstructionSet* instructions : supported_instruction_sets()) {
            const auto backend = make_invariant_cpu_backend({2, instructions});
            for (const int weight_scale : {-125, -60, 0, 60}) {
                for (int input_scale = -132; input_scale < 60; input_scale += 3)
                    QCOMPARE(compare_bits("", product(reference, weight_scale, input_scale),
                                          product(backend, weight_scale, input_scale))
                                 .result,
                             CheckResult::Pass);
            }
        }
    }

    void sixteen_lane_tiles_equal_the_reference() {
        const CpuOptions wide{2, &wide_instructions};
        const std::vector checks{check_against_reference(make_invariant_cpu_backend(wide)),
                                 check_against_reference(make_replay_backend(hopper, wide))};
        QVERIFY2(all_passed(checks), format_checks(checks).c_str());
    }

    void a_mixture_of_experts_does_not_depend_on_the_batch() {
        ModelConfig shape = awkward_shape;
        shape.experts = {6, 3};
        const std::vector<Token> tokens = seeded_tokens(1, 60, shape.vocabulary);
        const auto logits = [&](std::unique_ptr<Backend> backend, const Traffic& traffic) {
            Model model(shape, seeded_weights(1), std::move(backend), capacity_for(traffic, 60));
            return logits_amid(model, tokens, traffic);
        };
        QCOMPARE(compare_bits("", logits(make_reference_backend(nullptr), {}),
                              logits(make_invariant_cpu_backend({3}), {30, 4, 1}))
                     .result,
                 CheckResult::Pass);
    }

    void a_tie_between_experts_goes_to_the_lower() {
        const Routing routing = route_rows(std::vector<float>{1, 2, 1, 1}, {4, 2});
        QCOMPARE(routing.counts, (std::vector{1, 1, 0, 0}));
        CHECK_NEAR(routing.rows[1].weight, 1 / (1 + std::exp(-1.0)), 1e-6);
    }

    void the_selftest_would_catch_kernels_that_vary() {
        QCOMPARE(check_against_reference(make_standard_cpu_backend({2})).result, CheckResult::Fail);
        const std::vector<float> zero{0.0F};
        const std::vector<float> not_a_number{NAN};
        QCOMPARE(compare_bits("", zero, std::vector{-0.0F}).result, CheckResult::Fail);
        QCOMPARE(compare_bits("", not_a_number, not_a_number).result, CheckResult::Fail);
    }

    void the_pool_runs_each_task_once() {
        for (const int threads : {1, 2, 5}) {
            ThreadPool pool(threads);
            for (int burst = 0; burst < 3000; ++burst) {
                std::vector<int> runs(burst % 9);
                pool.run(burst % 9, [&](int task) { ++runs[task]; });
                QCOMPARE(runs, std::vector<int>(burst % 9, 1));
                if (burst % 500 == 0) QTest::qSleep(2);  // long enough for the workers to sleep
            }
        }
    }

    void arena_blocks_are_zeroed_apart_and_outlive_it() {
        std::vector<std::shared_ptr<void>> blocks;
        const std::vector<std::size_t> sizes{100, 3900, 200, 10000, 1};
        {
            HostArena arena(4096);
            for (const std::size_t size : sizes) blocks.push_back(arena.take(size));
        }
        for (std::size_t index = 0; index < sizes.size(); ++index) {
            const std::span bytes(static_cast<char*>(blocks[index].get()), sizes[index]);
            QCOMPARE(std::ranges::count(bytes, 0), std::ssize(bytes));
            std::ranges::fill(bytes, 1);
        }
    }

    void the_trace_sees_every_operation_and_changes_nothing() {
        Model model(awkward_shape, seeded_weights(1), make_invariant_cpu_backend({}), {4, 1, 1});
        Batch batch;
        batch.add(std::vector{5, 6, 7}, 0, std::vector{0}, 1);
        model.forward(batch);
        const std::vector<float> untraced = model.logits();

        std::vector<std::string> steps;
        std::vector<float> last;
        model.forward(batch, [&](const TracePoint& point) {
            steps.push_back(std::to_string(point.layer) + " " + std::string(point.operation) + " " +
                            std::to_string(point.values.size() / point.width));
            last.assign(point.values.begin(), point.values.end());
        });
        QCOMPARE(steps.size(), 1U + 2 * 9 + 2);
        CHECK_TEXT(steps.front(), "-1 embedding 3");
        CHECK_TEXT(steps[13], "1 attention 3");
        CHECK_TEXT(steps.back(), "2 logits 1");
        QCOMPARE(last, untraced);
    }

    void a_batch_out_of_range_is_refused() {
        Model model(awkward_shape, seeded_weights(1), make_invariant_cpu_backend({}), {4, 1, 1});
        const auto run = [&](const std::vector<Token>& tokens, int position, int page) {
            Batch batch;
            batch.add(tokens, position, std::vector{page}, 1);
            model.forward(batch);
        };
        QVERIFY_THROWS_EXCEPTION(std::invalid_argument, run({awkward_shape.vocabulary}, 0, 0));
        QVERIFY_THROWS_EXCEPTION(std::invalid_argument, run({1}, awkward_shape.context, 0));
        QVERIFY_THROWS_EXCEPTION(std::invalid_argument, run({1}, 0, 1));
        QVERIFY_THROWS_EXCEPTION(std::invalid_argument, run({1, 2, 3, 4, 5}, 0, 0));
    }
};

ISOPROBE_TEST(InvarianceTest)
#include "invariance_test.moc"
