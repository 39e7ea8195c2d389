#include "kernels/model/sampling.h"

#include <cmath>

#include "kernels/cpu/instruction_set.h"
#include "kernels/model/weights.h"
#include "tests/support/test.h"

using namespace isoprobe::kernels;

namespace {

/// Draws at 20,000 positions, and wants each token's share within four standard errors of `expected`.
void check_shares(const SamplingRule& rule, const std::vector<double>& expected) {
    constexpr int draws = 20'000;
    const std::vector<float> logits{std::log(0.1F), std::log(0.4F), std::log(0.2F), std::log(0.3F)};
    std::vector<double> counts(logits.size());
    for (int position = 0; position < draws; ++position)
        ++counts[choose_token(logits, {rule, position}).chosen.token];
    for (std::size_t token = 0; token < logits.size(); ++token) {
        const double share = expected[token];
        CHECK_NEAR(counts[token] / draws, share, 4 * std::sqrt(share * (1 - share) / draws));
    }
}

}  // namespace

class SamplingTest : public QObject {
    Q_OBJECT
private slots:
    // The known answers published with Random123.
    void philox_gives_the_known_answers() {
        using Words = std::array<std::uint32_t, 4>;
        QCOMPARE(philox({}, 0), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
        QCOMPARE(philox({~0U, ~0U, ~0U, ~0U}, ~0ULL),
                 (Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
        QCOMPARE(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822),
                 (Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
    }

    void draws_follow_the_softmax() {
        check_shares({.temperature = 1}, {0.1, 0.4, 0.2, 0.3});
        check_shares({.temperature = 0.5, .seed = 9}, {1 / 30.0, 16 / 30.0, 4 / 30.0, 9 / 30.0});
        check_shares({.temperature = 1e-40F}, {0, 1, 0, 0});
    }

    void top_k_comes_before_top_p() {
        check_shares({.temperature = 1, .top_k = 2}, {0, 4 / 7.0, 0, 3 / 7.0});
        check_shares({.temperature = 1, .top_k = 99}, {0.1, 0.4, 0.2, 0.3});
        check_shares({.temperature = 1, .top_p = 0.75}, {0, 4 / 9.0, 2 / 9.0, 3 / 9.0});
        check_shares({.temperature = 1, .top_p = 0.75, .top_k = 3}, {0, 4 / 7.0, 0, 3 / 7.0});
        check_shares({.temperature = 1, .top_p = 0}, {0, 1, 0, 0});
    }

    void ties_go_to_the_lowest_id() {
        const std::vector<float> logits{1, 5, 2, 5};
        const Choice choice = choose_token(logits, {{.logprobs = true, .alternatives = 2}});
        QCOMPARE(choice.chosen.token, 1);
        QCOMPARE(choice.alternatives.at(1).token, 3);

        const std::vector<float> flat(1000);
        Token highest = 0;
        for (int position = 0; position < 2000; ++position) {
            const Draw draw{{.temperature = 1, .top_p = 0.125}, position};
            highest = std::max(highest, choose_token(flat, draw).chosen.token);
        }
        QCOMPARE(highest, 124);
    }

    void logprobs_ignore_the_temperature() {
        const std::vector<float> logits{7 + std::log(0.25F), 7 + std::log(0.75F)};
        const Choice choice = choose_token(logits, {{.temperature = 9, .logprobs = true, .alternatives = 5}});
        QCOMPARE(choice.alternatives.size(), 2U);
        CHECK_NEAR(choice.alternatives[0].logprob, std::log(0.75), 1e-6);
        CHECK_NEAR(choice.alternatives[1].logprob, std::log(0.25), 1e-6);
    }

    void every_instruction_set_draws_alike() {
        const std::vector<float> logits = to_floats(seeded_values(3, 1003, 9));
        for (const InstructionSet* set : supported_instruction_sets()) {
            for (std::uint64_t seed = 0; seed < 50; ++seed) {
                const Draw draw{{.temperature = 0.7, .top_p = 0.9, .seed = seed, .logprobs = true}, 5};
                QCOMPARE(choose_token(logits, draw, set->relative_odds), choose_token(logits, draw));
            }
        }
    }

    // The search runs in blocks of 16, and then over what is left.
    void the_greedy_search_sees_every_place() {
        for (Token place = 0; place < 37; ++place) {
            std::vector<float> logits(37, -2);
            logits.back() = 0.0F;
            logits[place] = -0.0F;
            QCOMPARE(choose_token(logits, {}).chosen.token, place);
            logits[place] = 1;
            QCOMPARE(choose_token(logits, {}).chosen.token, place);
            for (const float broken : {NAN, INFINITY, -INFINITY}) {
                logits[place] = broken;
                QVERIFY_THROWS_EXCEPTION(std::runtime_error, choose_token(logits, {}));
            }
        }
    }

    void a_logit_that_is_not_finite_is_an_error() {
        QVERIFY_THROWS_EXCEPTION(std::runtime_error, choose_token(std::vector<float>{1, NAN}, {}));
        QVERIFY_THROWS_EXCEPTION(std::runtime_error, choose_token(std::vector<float>{INFINITY, 1}, {}));
    }
};

ISOPROBE_TEST(SamplingTest)
#include "sampling_test.moc"
