#include <random>
#include <set>

#include "engine/base/error.h"
#include "engine/runner/models/loaded_model.h"
#include "kernels/check/workload.h"
#include "tests/model/census.h"
#include "tests/runner/traffic.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::runner;
using namespace isoprobe::testing;

namespace {

ModelOptions on_cpu(const char* kernels, int threads, const char* instructions = "auto") {
    ModelOptions options{.model = smollm2, .context = 512, .cache_tokens = 2048};
    options.backend.kernels = kernels;
    options.backend.device = "cpu";
    options.backend.instructions = instructions;
    options.backend.threads = threads;
    return options;
}

}  // namespace

class Smollm2Test : public QObject {
    Q_OBJECT

    std::unique_ptr<LoadedModel> loaded_;

private slots:
    void initTestCase() {
        require_smollm2();
        loaded_ = std::make_unique<LoadedModel>(on_cpu("invariant", 2));
    }

    // From tokenizers 0.23.3. The vocabulary has no byte 4.
    void token_ids_equal_the_references() {
        using Ids = std::vector<Token>;
        QCOMPARE(loaded_->tokenizer.encode("It's 2024:  naïve 😀\n\n\tx"),
                 (Ids{1589, 506, 216, 34, 32, 34, 36, 42, 216, 15486, 46494, 40303, 218, 1116, 197, 104}));
        QCOMPARE(loaded_->tokenizer.encode("a\004b \u180e c"), (Ids{81, 82, 15822, 250, 232, 265}));
    }

    // From transformers 5.27.1 at fp32. The tolerance is bf16's error.
    void a_chat_reply_follows_the_reference() {
        const std::vector<Token> prompt = loaded_->tokenizer.encode(loaded_->chat_template.render(
            R"({"messages": [{"role": "user", "content": "What is the capital of France?"}]})"));
        QCOMPARE(prompt, (std::vector<Token>{1,    9690, 198,   2683, 359,  253,  5356, 5646,  11173, 3365,
                                             3511, 308,  34519, 28,   7018, 411,  407,  19712, 8182,  2,
                                             198,  1,    4093,  198,  1780, 314,  260,  3575,  282,   4649,
                                             47,   2,    198,   1,    520,  9531, 198}));
        const std::vector<kernels::ScoredToken> expected{{504, -0.1849},  {3575, -0.0028}, {282, -0.0141},
                                                         {4649, -0.0011}, {314, -0.0351},  {7042, -0.0128},
                                                         {30, -0.2539}};
        Scheduler scheduler(*loaded_->model, {});
        const Recorder reply = run_jobs(scheduler, {{prompt, 7}})[0];
        for (std::size_t index = 0; index < expected.size(); ++index) {
            QCOMPARE(reply.choices.at(index).chosen.token, expected[index].token);
            CHECK_NEAR(reply.choices[index].chosen.logprob / expected[index].logprob, 1, 0.25);
        }
    }

    void invariant_gives_one_reply_under_any_load() {
        Census census;
        census.send(*loaded_, {1, 256, false}, 2, 0);
        census.send(*loaded_, {4, 7, true}, 12, 1);
        census.send(*loaded_, {16, 33, false}, 30, 2);
        for (const kernels::InstructionSet* set : kernels::supported_instruction_sets()) {
            const bool slow = set == &kernels::portable_instructions;
            LoadedModel other(on_cpu("invariant", 3, set->name));
            census.send(other, {8, 64, true}, slow ? 1 : 20, slow ? 0 : 2);
        }
        ModelOptions cramped = on_cpu("invariant", 1);
        cramped.cache_tokens = 96;  // forces eviction and preemption
        LoadedModel one_thread(cramped);
        census.send(one_thread, {}, 10, 1);
        census.send(*loaded_, {}, 200 - census.copies, 3);

        census.print("invariant");
        QVERIFY(census.from_cache > 0 && census.from_cache < census.copies);
        QCOMPARE(census.outputs.size(), 1U);
        QCOMPARE(census.logprobs.size(), 1U);
    }

    void standard_varies_with_load_alone() {
        LoadedModel standard(on_cpu("standard", 2));
        Census alone;
        alone.send(standard, {1, 256, false}, 3, 0);
        alone.print("standard, alone");
        QCOMPARE(alone.logprobs.size(), 1U);

        Census loaded;
        loaded.send(standard, {64, 256, false}, 40, 2);
        loaded.print("standard, under load");
        QVERIFY(loaded.logprobs.size() > 1);
    }
};

ISOPROBE_TEST(Smollm2Test)
#include "smollm2_test.moc"
