#include "engine/suite/suite_file.h"

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class SuiteFileTest : public QObject {
    Q_OBJECT
    Scratch scratch_;
    const std::string sample_ = read_file(source_path("tests/suite/sample.yml"));

    Suite load(std::string_view text, const SuiteOverrides& overrides = {}) {
        return load_suite(scratch_.write("isoprobe.yml", text), overrides);
    }

private slots:
    void init() {
        scratch_.write(
            "tickets.jsonl",
            "{\"text\": \"Lost {{category}}\", \"category\": 3}\n{\"text\": \"Hi\", \"category\": \"x\"}\n");
        scratch_.write(
            "chats.jsonl",
            R"({"id": "q", "input": [{"role": "system", "content": "s"}, {"role": "user", "content": "u"}]})");
    }

    void resolves_routes_and_evals() {
        const Suite suite = load(sample_);
        CHECK_TEXT(suite.version, "1.10");
        QCOMPARE(suite.determinism.max_age_seconds, 7200.0);
        QCOMPARE(suite.routes[1].concurrency, 8);
        CHECK_TEXT(suite.routes[2].local.at("prefix-cache"), "off");
        const Eval& tickets = suite.evals[0];
        CHECK_TEXT(tickets.name, "tickets");
        QCOMPARE(tickets.level, Level::Answer);
        QCOMPARE(gate_for(tickets.pass_rates, suite.routes[0].name).value(), 0.95);
        QCOMPARE(gate_for(tickets.pass_rates, suite.routes[1].name).value(), 0.9);
        QCOMPARE(tickets.sampling_for(suite.routes[1]),
                 (Sampling{{{"temperature", "0.0"}, {"max_tokens", "16"}, {"top_p", "0.5"}}}));
        QCOMPARE(suite.evals[1].sampling.number("max_tokens").value(), 99.0);
    }

    void makes_cases_and_leaves_braces_in_data_alone() {
        const Suite suite = load(sample_);
        const Case& first = suite.evals[0].cases[0];
        QCOMPARE(first.messages, (std::vector<Message>{{"system", "Answer with one label."},
                                                       {"user", "Ticket: Lost {{category}}"}}));
        CHECK_TEXT(first.expected.value(), "3");
        CHECK_TEXT(suite.evals[1].cases[0].name, "q");
        QCOMPARE(suite.evals[1].cases[0].messages, (std::vector<Message>{{"system", "s"}, {"user", "u"}}));
    }

    void flags_override_the_file() {
        const Suite suite = load(sample_, {"tickets.jsonl", 50, 0.5, 1.0});
        QCOMPARE(suite.evals.size(), 1U);
        QCOMPARE(suite.evals[0].rollouts, 50);
        QCOMPARE(gate_for(suite.evals[0].pass_rates, suite.routes[1].name).value(), 0.5);
        CHECK_CONTAINS(input_error_of([&] { load(sample_, {"tickets.jsonx"}); }), "Write \"tickets.jsonl\"");
    }

    void a_fault_names_its_line_and_remedy_data() {
        QTest::addColumn<QString>("from");
        QTest::addColumn<QString>("to");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* from, const char* to, const char* message) {
            QTest::newRow(to) << from << to << message;
        };
        row("rollouts", "rolouts", ":15: unknown key \"rolouts\" in an entry of evals. Write \"rollouts\"");
        row("rollouts: 5", "rollouts: 2.5", ":15: rollouts cannot be \"2.5\". Use a whole number from 1");
        row("0.95", "95", ":16: default cannot be \"95\". Use a number from 0 to 1");
        row("0.95", "nan", ":16: default cannot be \"nan\"");
        row("backup: 0.90", "bakup: 0.9", ":16: unknown key \"bakup\" in pass_rate. Write \"backup\"");
        row("{{ text }}", "{{txt}}", "has no column \"txt\". Write \"text\"");
        row("{{ text }}", "{text}", ":5: the prompt uses no column");
        row("\"Ticket: {{ text }}\"", "{{text}}", ":5: user must be text. Put it in quotes");
        row("    expected: category\n", "#\n", ":16: pass_rate needs right answers");
        row("(\\\\w+)", "(oops", ":14: extract is not valid: missing closing parenthesis");
        row("name: cpu", "name: us", ":10: two routes are named \"us\"");
        row("api: openai", "api: smoke", ":8: api cannot be \"smoke\"");
        row("http://127", "ftp://127", ":8: url is not an http");
        row("http://127", "http://me:pw@127", ":8: url holds a password");
        row("concurrency: 8", "key_env: sk-123", ":8: key_env is not the name of an environment variable");
        row("kernels: invariant", "kernels: invarient",
            ":10: kernels cannot be \"invarient\". Write \"invariant\"");
        row("owner/model", "./nowhere", ":10: there is no folder");
        row("dataset: tickets", "dataset: gone", ":12: there is no dataset");
        row("version: 1.10", "function: again", ":2: the key \"function\" appears twice");
        row("  user:", "\tuser:", ":5: invalid YAML: there is a tab here");
        row("version: ", "version:\u00a0", ":2: invalid YAML: there is a no-break space");
        row("2h", "soon", ":18: max_age cannot be \"soon\"");
    }
    void a_fault_names_its_line_and_remedy() {
        QFETCH(QString, from);
        QFETCH(QString, to);
        QFETCH(QString, message);
        CHECK_CONTAINS(
            input_error_of([&] { load(replace_all(sample_, from.toStdString(), to.toStdString())); }),
            message.toStdString());
    }

    void a_limit_is_a_seeded_draw_from_the_whole_file() {
        std::string rows;
        for (int row = 0; row < 200; ++row) rows += "{\"text\": \"t\", \"category\": \"x\"}\n";
        scratch_.write("tickets.jsonl", rows);
        const auto drawn = [&](std::uint64_t seed) {
            return load(sample_, {.limit = 20, .seed = seed}).evals[0].cases;
        };
        QCOMPARE(drawn(1).size(), 20U);
        QVERIFY(drawn(1) == drawn(1) && drawn(1) != drawn(2) && std::stoi(drawn(1).back().name) > 100);
    }

    void a_fault_in_a_row_names_the_dataset() {
        scratch_.write("tickets.jsonl", "{\"text\": \"a\", \"category\": \"x\"}\n{\"text\": \"b\"}\n");
        CHECK_CONTAINS(input_error_of([&] { load(sample_); }),
                       "tickets.jsonl:2: this row has no \"category\"");
        CHECK_CONTAINS(input_error_of([&] { load(""); }), "isoprobe.yml:1: the suite has no function");
    }

    void the_lab_is_a_valid_suite() {
        const Suite lab = load_suite(source_path("resources/demo/isoprobe.yml"));
        QCOMPARE(lab.routes.size(), 5U);
        QCOMPARE(lab.evals[1].cases[0].messages.size(), 10U);
    }
};

ISOPROBE_TEST(SuiteFileTest)
#include "suite_file_test.moc"
