#include "engine/scoring/scorer.h"

#include "engine/suite/suite_file.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class ScorerTest : public QObject {
    Q_OBJECT
    Scratch scratch_;

    Eval eval_of(const std::string& dataset, const std::string& keys) {
        return load_suite(
                   scratch_.write(
                       "s.yml", "function: f\nroutes: [{name: a, local: {model: o/m}}]\nevals:\n- dataset: " +
                                    dataset + "\n  " + keys))
            .evals[0];
    }
    Eval eval_expecting(const std::string& expected, const std::string& keys) {
        return eval_of(scratch_.write("d.tsv", "prompt\twant\nq\t" + expected + "\n"),
                       "expected: want\n  " + keys);
    }
    static double score(const Eval& eval, const std::string& reply, int index = 0) {
        return ReplyScorer(eval)(reply, eval.cases[index]).value();
    }

private slots:
    void scores_data() {
        QTest::addColumn<QStringList>("given");
        QTest::addColumn<double>("wanted");
        const auto row = [](const char* scorer, const char* expected, const char* reply, double wanted) {
            QTest::addRow("%s %s", scorer, reply) << QStringList{scorer, expected, reply} << wanted;
        };
        row("equals", "yes", " yes\n", 1);
        row("equals", "yes", "Yes", 0);
        row("{type: equals, ignore_case: true}", "straße", "STRASSE", 1);
        row("not-equals", "yes", "no", 1);
        row("contains", "card", "My Card", 0);
        row("icontains", "card", "My Card", 1);
        row("contains-any", "red, blue", "a blue sky", 1);
        row("contains-all", "red, blue", "a blue sky", 0);
        row("contains-all", "[\"a,b\", \"c\"]", "c a,b", 1);
        row("starts-with", "Dear", "Dear all", 1);
        row("regex", "^\\d{3}$", "123", 1);
        row("not-regex", "^\\d{3}$", "123", 0);
        row("is-json", "-", "```json\n[1]\n```", 1);
        row("is-json", "-", "[1", 0);
        row("{type: json-schema, schema: {required: [n], properties: {n: {type: integer, maximum: 5}}}}", "-",
            "{\"n\": 5}", 1);
        row("{type: json-schema, schema: {required: [n], properties: {n: {type: integer, maximum: 5}}}}", "-",
            "{\"n\": 6}", 0);
        row("{type: json-field, field: /a/b}", "2", "{\"a\": {\"b\": 2.0}}", 1);
        row("{type: json-field, field: a}", "x", "{\"b\": \"x\"}", 0);
        row("json-field", "{\"a\": 1, \"b\": 2}", "{\"a\": 1, \"b\": \"2\", \"c\": 3}", 0.5);
        row("number", "1234.5", "3 items cost $1,234.50.", 1);
        row("number", "-5", "from 2-5", 0);
        for (const char* reply : {"-€5", "–5", "3,5", "1/5", "1.2.5"}) row("number", "5", reply, 0);
        row("number", "0.5", "it is 1/2.", 1);
        row("number", "-0.5", "about -.5", 1);
        row("{type: number, tolerance: 0.1}", "0.3", "0.4", 1);
        row("{type: number, relative_tolerance: 0.01}", "200", "203", 0);
        row("levenshtein", "sitting", "kitten", 4.0 / 7);
        row("levenshtein", "café", "cafe", 0.75);
        row("token-f1", "The cat sat down", "a cat, sat!", 0.8);
    }
    void scores() {
        QFETCH(QStringList, given);
        QFETCH(double, wanted);
        CHECK_NEAR(score(eval_expecting(given[1].toStdString(), "scorer: " + given[0].toStdString()),
                         given[2].toStdString()),
                   wanted, 1e-12);
    }

    void a_reply_without_an_answer_fails_even_a_negated_scorer() {
        QCOMPARE(score(eval_expecting("x", "extract: '(\\d+)'\n  scorer: not-equals"), "none"), 0.0);
    }

    void what_cannot_be_scored_is_refused_before_any_request() {
        const auto error = [&](const char* expected, const char* keys) {
            return input_error_of([&] { eval_expecting(expected, keys); });
        };
        CHECK_CONTAINS(error("many", "scorer: number"), "d.tsv:2: the scorer cannot use \"many\"");
        CHECK_CONTAINS(error("12345678901234567890", "scorer: number"), "too large to compare exactly");
        CHECK_CONTAINS(error("(", "scorer: regex"), "d.tsv:2: the scorer cannot use");
        CHECK_CONTAINS(error("x", "scorer: icontain"), "Write \"icontains\"");
        CHECK_CONTAINS(error("x", "scorer: {type: equals, tolerance: 1}"), "unknown key \"tolerance\"");
        CHECK_CONTAINS(error("x", "extract_expected: '#### (.*)'"),
                       "d.tsv:2: the rule for expected values finds nothing");
        CHECK_CONTAINS(error("x", "scorer: {type: json-schema, schema: {prefixItems: []}}"),
                       "not in JSON Schema draft 7");
        CHECK_CONTAINS(input_error_of([&] {
                           eval_of(scratch_.write("p.csv", "prompt,__expected\nq,llm-rubric: kind\n"), "");
                       }),
                       "p.csv:2: the scorer cannot use");
    }

    void a_layout_may_list_several_right_answers() {
        const Eval eval = eval_of(
            scratch_.write(
                "e.jsonl",
                "{\"input\": \"q\", \"ideal\": [\"a\", \"b\"]}\n{\"input\": \"r\", \"ideal\": \"c, d\"}"),
            "");
        QVERIFY(score(eval, "b") == 1 && score(eval, "c") == 0 && score(eval, "c, d", 1) == 1 &&
                score(eval, "c", 1) == 0);
    }

    void reads_other_tools_datasets_as_they_are() {
        if (public_data("evalsets").empty()) SKIP_TEST("the public data is not here");
        const Eval evals =
            eval_of(public_data("evalsets/openai-evals-pattern-identification-first100.jsonl"), "");
        QVERIFY(evals.cases.size() == 100 && evals.cases[0].messages.size() == 2 && score(evals, "bar") == 1);
        QCOMPARE(score(eval_of(public_data("evalsets/inspect-security-guide.jsonl"), "scorer: token-f1"),
                       "use parameterized queries"),
                 2.0 / 3);
        const Eval promptfoo = eval_of(public_data("evalsets/promptfoo-simple-csv-tests.csv"),
                                       "prompt: '{{language}}: {{body}}'");
        QVERIFY(score(promptfoo, "Bonjour le monde") == 1 && score(promptfoo, "Bonjour le monde", 1) == 0);
        QCOMPARE(
            score(eval_of(public_data("evalsets/promptfoo-csv-metadata-tests.csv"), "prompt: '{{topic}}'"),
                  "an algorithm"),
            1.0);
        const Eval gsm8k = eval_of(
            public_data("evalsets/gsm8k-test-first200.jsonl"),
            "prompt: '{{question}}'\n  expected: answer\n  extract_expected: '#### (.*)'\n  scorer: number");
        QVERIFY(gsm8k.cases.size() == 200 && score(gsm8k, "9 * 2 = $18.") == 1);
    }
};

ISOPROBE_TEST(ScorerTest)
#include "scorer_test.moc"
