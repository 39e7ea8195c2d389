#include "engine/base/random.h"
#include "engine/runner/text/aligned_parts.h"
#include "kernels/check/workload.h"
#include "kernels/cpu/encoder.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::runner;

class PartsTest : public QObject {
    Q_OBJECT

    static int bytes_in(const std::string& text) { return static_cast<int>(text.size()); }

private slots:
    void sentences_meet_their_like_in_any_order() {
        const std::vector<TextPair> pairs = aligned_parts(
            {"The refund is granted. Shipping takes weeks.", "Shipping is slow.\nNo refund is due."}, 0, 100,
            bytes_in);
        QCOMPARE(pairs, (std::vector<TextPair>{{"The refund is granted.", "No refund is due."},
                                               {"Shipping takes weeks.", "Shipping is slow."}}));
    }

    void no_word_is_cut_off_and_no_part_is_too_long() {
        Random random(1);
        for (int trial = 0; trial < 50; ++trial) {
            TextPair texts;
            std::array<std::vector<std::string>, 2> words;
            for (int side = 0; side < 2; ++side) {
                for (std::uint64_t left = 1 + random.next() % 300; left > 0; --left)
                    texts[side] += words[side].emplace_back("w" + std::to_string(random.next() % 100'000)) +
                                   (random.next() % 20 == 0 ? ". " : " ");
            }
            TextPair read;
            for (const TextPair& part : aligned_parts(texts, 40, 120, bytes_in)) {
                QVERIFY(part[0].size() + part[1].size() <= 120);
                for (int side = 0; side < 2; ++side) read[side] += part[side] + " ";
            }
            for (int side = 0; side < 2; ++side) {
                for (const std::string& word : words[side]) CHECK_CONTAINS(read[side], word);
            }
        }
    }

    void the_encoder_gives_the_same_bits_in_any_batch_on_any_cpu() {
        const kernels::EncoderConfig config{.layers = 2,
                                            .hidden = 48,
                                            .mlp = 80,
                                            .heads = 3,
                                            .vocabulary = 100,
                                            .positions = 66,
                                            .first_position = 2,
                                            .labels = 3};
        std::vector<std::vector<kernels::Token>> batch;
        for (int length = 1; length <= 64; length += 9)
            batch.push_back(kernels::seeded_tokens(length, length, config.vocabulary));
        const auto together =
            kernels::Encoder(config, kernels::seeded_weights(1), {.threads = 2}).classify(batch);
        QVERIFY(together[0] != together[1]);
        for (const kernels::InstructionSet* instructions : kernels::supported_instruction_sets()) {
            kernels::Encoder alone(config, kernels::seeded_weights(1), {1, instructions});
            for (std::size_t index = 0; index < batch.size(); ++index)
                QVERIFY(alone.classify({batch[index]})[0] == together[index]);
        }
    }
};

ISOPROBE_TEST(PartsTest)
#include "parts_test.moc"
