#include "engine/analysis/variance/divergence.h"
#include "engine/report/document/wording.h"
#include "engine/scoring/answer.h"
#include "tests/support/scripted_run.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class OutputsTest : public QObject {
    Q_OBJECT

    static Variant spelled(const std::vector<std::string>& tokens) {
        Variant variant;
        for (const std::string& token : tokens) {
            variant.tokens.push_back({{token, -1}, {{" dog", -1.25}}});
            variant.compared = variant.text += token;
        }
        return variant;
    }

private slots:
    void extracts_the_last_match_or_a_pointer() {
        CHECK_TEXT(AnswerExtractor("is (Yes|No)")("it is No, so it is Yes.").value(), "Yes");
        CHECK_TEXT(AnswerExtractor("(.*)")(" all ").value(), "all");
        CHECK_TEXT(AnswerExtractor("/a/0")("```json\n{\"a\": [7]}\n```").value(), "7");
        QVERIFY(!AnswerExtractor("\\d+")("none") && !AnswerExtractor("/a")("{\"b\": 1}") &&
                !AnswerExtractor("/a")("prose"));
    }

    void json_is_equal_only_when_it_surely_is() {
        QCOMPARE(canonical_json("{\"b\": 1e2, \"a\": \"\\u00e9\"}"),
                 canonical_json("{\"a\":\"é\",\"b\":100}"));
        QVERIFY(canonical_json("[1, 2]") != canonical_json("[2, 1]"));
        QVERIFY(!canonical_json("123456789012345678901234567891"));
    }

    void counts_agreement_at_each_level() {
        ScriptedRun scripted(1, 1, 4);
        scripted.eval().extract = "/a";
        const std::vector<std::string> texts{R"({"a":"right"})", R"({"a": "right"})",
                                             R"({"a":"right","b":1})", "right"};
        const RouteResult route =
            scripted.result([&](int, int, int rollout) { return said(texts[rollout]); }).routes[0];
        QCOMPARE(route.pairwise_agreement[Level::Bytes].value(), 0.0);
        QCOMPARE(route.pairwise_agreement[Level::ParsedJson].value(), 1.0 / 6);
        QCOMPARE(route.pairwise_agreement[Level::Answer].value(), 3.0 / 6);
        QCOMPARE(route.unmatched, 1);
        QCOMPARE(route.passes, 3);
    }

    void tool_calls_are_part_of_the_output() {
        const RouteResult route =
            ScriptedRun(1, 1, 2)
                .result([](int, int, int rollout) {
                    return Reply{.tool_calls = rollout == 0 ? "[{\"arguments\":\"{\\\"a\\\":1}\"}]"
                                                            : "[{\"arguments\":\"{\\\"a\\\": 1}\"}]"};
                })
                .routes[0];
        QCOMPARE(route.identical[Level::Bytes].value(), 0.0);
        QCOMPARE(route.identical[Level::ParsedJson].value(), 1.0);
    }

    void logprobs_are_compared_only_after_the_same_text() {
        const EvalResult result = ScriptedRun(1, 1, 2).result([](int, int, int rollout) {
            Reply reply = said("x");
            reply.logprobs = {{{"a", -1 - 0.25 * rollout}, {}},
                              {{rollout == 0 ? "b" : "c", -1}, {}},
                              {{"d", -9.0 * rollout}, {}}};
            return reply;
        });
        QCOMPARE(result.cases[0].routes[0].logprob_spread.value(), 0.25);
    }

    void parts_at_a_token_with_its_margin() {
        const Divergence divergence =
            first_divergence(spelled({"A", " red", " door"}), spelled({"A", " red", " dog", "."}));
        CHECK_TEXT(
            divergence_sentence(divergence),
            "at token 3: \" dog\" for \" door\", logprobs 0.25 apart: a near-tie, which points to rounding");
        QCOMPARE(divergence.offset, 5U);
        CHECK_TEXT(divergence_sentence(first_divergence(spelled({"A", "!"}), spelled({"A"}))),
                   "at token 2: the end for \"!\"");
    }

    void never_parts_inside_a_character() {
        const Divergence divergence =
            first_divergence(spelled({"a", "\xf0\x9f", "\x98\x80"}), spelled({"a", "\xf0\x9f", "\x98\x81"}));
        QCOMPARE(divergence.pieces, (std::array<std::string, 2>{"😀", "😁"}));
        QCOMPARE(first_divergence({"né"}, {"nè"}).pieces, (std::array<std::string, 2>{"né", "nè"}));
    }

    void parts_at_a_word_without_logprobs() {
        CHECK_TEXT(divergence_sentence(first_divergence({"the  red door is"}, {"the  red dog is"})),
                   "at word 3: \"dog\" for \"door\"");
        CHECK_TEXT(divergence_sentence(first_divergence({"done"}, {"done\n"})),
                   "at word 1: \"done\\n\" for \"done\"");
    }

    void a_percentage_never_rounds_to_certainty() {
        CHECK_TEXT(percent(0.99996), ">99.9%");
        CHECK_TEXT(percent(0.00004), "<0.1%");
    }
};

ISOPROBE_TEST(OutputsTest)
#include "outputs_test.moc"
