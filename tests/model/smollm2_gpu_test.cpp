#include "kernels/cuda/gpu.h"
#include "tests/model/census.h"

using namespace isoprobe;
using namespace isoprobe::runner;
using namespace isoprobe::testing;

class Smollm2GpuTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() {
        try {
            kernels::open_gpu();
        } catch (const std::runtime_error& error) {
            skip_all(error.what());
        }
        require_smollm2();
    }

    void a_gpu_gives_one_reply_and_a_cpu_replays_it() {
        LoadedModel invariant({.model = smollm2, .backend = {.device = "cuda"}});
        const std::string arithmetic = invariant.model->backend_info().arithmetic;
        LoadedModel replay({.model = smollm2, .backend = {.kernels = "replay", .arithmetic = arithmetic}});
        LoadedModel standard({.model = smollm2, .backend = {.kernels = "standard", .device = "cuda"}});
        Census fixed;
        Census varying;
        for (const SchedulerOptions& options :
             {SchedulerOptions{1, 7, true}, {8, 33, false}, {64, 256, false}, {}}) {
            fixed.send(invariant, options, 250, 2);
            varying.send(standard, options, 250, 2);
        }
        fixed.print("invariant on the GPU");
        varying.print("standard on the GPU");
        QCOMPARE(fixed.logprobs.size(), 1U);
        fixed.send(replay, {}, 1, 0);
        QCOMPARE(fixed.logprobs.size(), 1U);
        QCOMPARE(fixed.outputs.size(), 1U);
    }
};

ISOPROBE_TEST(Smollm2GpuTest)
#include "smollm2_gpu_test.moc"
