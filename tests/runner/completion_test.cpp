#include "engine/runner/serving/completion.h"

#include "engine/base/text.h"
#include "tests/support/test.h"
#include "tests/support/tiny_model.h"

using namespace isoprobe;
using namespace isoprobe::runner;
using namespace isoprobe::testing;

class CompletionTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    Tokenizer tokenizer_{write_tiny_model(scratch_.path()) + "/tokenizer.json"};

    /// Feeds a byte at a time ("$" is the stop token), and gives what each released, then how it ended.
    std::string released(std::string_view bytes, int max_tokens, std::vector<std::string> stops = {}) const {
        Completion completion(tokenizer_, {max_tokens, {2}, std::move(stops)});
        std::string seen;
        for (const unsigned char byte : bytes) {
            completion.accept({{byte == '$' ? 2 : 3 + byte}});
            const Output output = completion.next({});
            seen += output.text + "|" + output.finish_reason;
            if (completion.finished()) break;
        }
        return seen;
    }

private slots:
    void ends_at_a_stop_token_or_the_cap() {
        CHECK_TEXT(released("ab$c", 9), "a|b||stop");
        CHECK_TEXT(released("abc", 2), "a|b|length");
        CHECK_TEXT(released("a$", 2), "a||stop");
    }

    void holds_a_split_character_until_it_is_whole() {
        CHECK_TEXT(released("a😀é", 9), "a||||😀||é|");
        CHECK_TEXT(released("a😀", 3), "a||\ufffd|length");
        CHECK_TEXT(released("\xc3x\xff", 9), "|\ufffdx|\ufffd|");
    }

    void never_shows_part_of_a_stop_text() {
        CHECK_TEXT(released("xENDy", 9, {"END"}), "x||||stop");
        CHECK_TEXT(released("ENEND", 9, {"END"}), "||EN|||stop");
        CHECK_TEXT(released("xEN", 3, {"END"}), "x||EN|length");
        CHECK_TEXT(released("abc", 9, {"bc", "abc"}), "|||stop");
        CHECK_TEXT(released("èé", 9, {"é"}), "|è|||stop");
    }

    void a_failure_ends_it_and_later_tokens_are_dropped() {
        Completion completion(tokenizer_, {9});
        completion.fail("broken");
        completion.accept({{3 + 'a'}});
        const Output output = completion.wait();
        CHECK_TEXT(output.error, "broken");
        QCOMPARE(output.completion_tokens, 0);
    }
};

ISOPROBE_TEST(CompletionTest)
#include "completion_test.moc"
