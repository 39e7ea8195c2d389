#include <QXmlStreamReader>
#include <filesystem>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/table/csv.h"
#include "tests/cli/program.h"
#include "tests/support/mock_provider.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class BudgetTest : public QObject {
    Q_OBJECT
    std::unique_ptr<Program> cli_;

    /// Gets the first `wrong` cases wrong, and c20 on every other try.
    static HttpResponse answer(const MockRequest& request, int wrong, const std::string& model = "m-1") {
        const int number = std::stoi(request.prompt.substr(1));
        return chat_reply(
            number <= wrong || (number == 20 && request.repeat % 2 == 1) ? "no" : request.prompt, model);
    }
    static MockProvider::Handler failing(int wrong) {
        return [wrong](const MockRequest& request) { return answer(request, wrong); };
    }

private slots:
    void init() { cli_ = std::make_unique<Program>(); }

    void calibrates_past_an_outlier_and_gives_a_fallback_its_own_gate() {
        const MockProvider us(failing(0)), ap(failing(0)), eu(failing(5)), backup(failing(2));
        const std::string suite =
            write_echo_suite(*cli_,
                             us.route("us", "concurrency: 1") + "," + ap.route("ap", "concurrency: 1") + "," +
                                 eu.route("eu") + "," + backup.route("backup", "fallback: true, share: 0.1"),
                             20, "rollouts: 50", "# keep me");
        const Result variance =
            cli_->run({"eval", "--eval-fallbacks", "--report", "variance", "--out", "r.isoprobe"});
        CHECK_CONTAINS(variance.out, "--pass-rate 0.93 --rollouts 10");
        CHECK_CONTAINS(variance.out, "Warning: eu differs from the other routes");

        const Json report = cli_->json({"calibrate", "r.isoprobe", "--write", "isoprobe.yml"});
        QVERIFY(report["calibration"]["routes"][0]["noisy_cases"][0]["case"] == "20");
        CHECK_NEAR(report["traffic_weighted_pass_rate"], 0.3 * (0.975 + 0.975 + 0.725) + 0.1 * 0.875, 1e-12);
        CHECK_CONTAINS(read_file(suite),
                       "rollouts: 10, pass_rate: {default: 0.93, backup: 0.83}, baseline: "
                       "cases.baseline.json}]\n# keep me");

        const Json gated = cli_->json({"eval"});
        QVERIFY(gated["gate"]["reasons"].size() == 2 && gated["routes"][2]["gate"]["verdict"] == "fail");
        CHECK_CONTAINS(gated["gate"]["reasons"][1], "backup is a fallback that the suite gates");
        QVERIFY(gated["untested_fallbacks"][0] == "backup" && gated["traffic_weighted_pass_rate"].is_null());
    }

    void a_baseline_catches_what_the_gate_misses_and_history_names_the_change() {
        std::atomic<bool> upgraded = false;
        const MockProvider provider([&](const MockRequest& request) {
            return upgraded ? answer(request, 2, "m-2") : answer(request, 0);
        });
        write_echo_suite(*cli_, provider.route("us"), 100, "rollouts: 6, pass_rate: 0.9");
        QCOMPARE(cli_->run({"eval", "--out", "z.isoprobe"}).code, 0);
        QCOMPARE(cli_->run({"eval", "--out", "y.isoprobe", "--baseline", "z.isoprobe"}).code, 0);
        upgraded = true;
        const Json failed = cli_->json({"eval", "--out", "x.isoprobe", "--baseline", "z.isoprobe"});
        CHECK_CONTAINS(failed["gate"]["reasons"][0].get<std::string>(), "us reported model: m-1 → m-2");
        QCOMPARE(cli_->run({"report", "x.isoprobe"}).code, 1);
        QCOMPARE(cli_->run({"score", "x.isoprobe"}).code, 1);
        std::filesystem::copy_file(cli_->path("x.isoprobe"), cli_->path("copy"));
        QCOMPARE(cli_->run({"score", "copy", "--scorer", "contains"}).code, 3);
        QCOMPARE(cli_->run({"eval", "--limit", "10", "--pass-rate", "0", "--out", "few"}).code, 0);
        CHECK_CONTAINS(
            cli_->json({"eval", "--baseline", "few", "--out", "all"})["baseline_notes"][0].get<std::string>(),
            "90 cases only in the new run");
        QCOMPARE(cli_->run({"eval", "--out", "w.isoprobe"}).code, 0);

        QCOMPARE(cli_->run({"compare", "z.isoprobe", "y.isoprobe"}).code, 0);
        QCOMPARE(cli_->run({"compare", "x.isoprobe", "z.isoprobe"}).code, 0);
        const Result compared = cli_->run({"compare", "z.isoprobe", "w.isoprobe"});
        QCOMPARE(compared.code, 1);
        CHECK_CONTAINS(compared.out, "From always passing to always failing: 1, 2.");

        cli_->write("broken.isoprobe", "not a run");
        const Result history = cli_->run({"history", ".", "--json"});
        CHECK_CONTAINS(history.err, "broken.isoprobe: this is not a run file");
        const Json third = Json::parse(split(history.out, '\n').at(2));
        QVERIFY(third["run"] == "./x.isoprobe" && third["first_breach"] == true &&
                third["changes"][0]["kind"] == "model");
    }

    void records_the_suites_git_commit() {
        const MockProvider provider(echo);
        write_echo_suite(*cli_, provider.route("us"), 1, "rollouts: 1");
        const QString folder = QString::fromStdString(cli_->path());
        if (QProcess::execute("git", {"-C", folder, "init", "-q", "-b", "main"}) != 0)
            SKIP_TEST("git is not installed");
        QProcess::execute("git", {"-C", folder, "-c", "user.name=t", "-c", "user.email=t@example.com",
                                  "commit", "-q", "--allow-empty", "-m", "x"});
        CHECK_TEXT(cli_->json({"eval"})["git_commit"].get<std::string>(),
                   trim(read_file(cli_->path(".git/refs/heads/main"))));
    }

    void scores_again_without_a_request() {
        const MockProvider provider([](const MockRequest& request) {
            return chat_reply("It is " + replace_all(request.prompt, "c", "C"));
        });
        write_echo_suite(*cli_, provider.route("us"), 3, "rollouts: 2, pass_rate: 0.9");
        QCOMPARE(cli_->run({"eval", "--out", "r.isoprobe"}).code, 1);
        QCOMPARE(cli_->run({"score", "r.isoprobe", "--scorer", "icontains"}).code, 0);
        QCOMPARE(cli_->run({"report", "r.isoprobe"}).code, 0);
        write_echo_suite(*cli_, provider.route("us"), 3, "scorer: not-icontains, pass_rate: 0.9");
        QCOMPARE(cli_->run({"score", "r.isoprobe", "isoprobe.yml"}).code, 1);
        write_echo_suite(*cli_, provider.route("us"), 2, "");
        CHECK_CONTAINS(cli_->run({"score", "r.isoprobe", "isoprobe.yml"}).err,
                       "does not ask the run's case \"3\"");
        QCOMPARE(provider.requests(), 6);
    }

    void a_command_runs_only_when_allowed_and_its_failure_is_not_the_models() {
        const MockProvider provider(echo);
        cli_->write("score.sh",
                    "read -r line; echo x >> calls; case $line in *c1*) echo 1;; *c2*) echo 0.5;; *) echo "
                    "oops >&2; exit 9;; esac");
        write_echo_suite(*cli_, provider.route("us"), 3,
                         "rollouts: 4, scorer: {type: command, command: [sh, score.sh]}");
        CHECK_CONTAINS(cli_->run({"eval"}).err, "--allow-launch");
        QCOMPARE(provider.requests(), 0);
        const Json report = cli_->json({"eval", "--allow-launch", "--out", "r.isoprobe"});
        QVERIFY(report["routes"][0]["pass_rate"]["mean"] == 0.5 && report["routes"][0]["unscored"] == 4 &&
                report["gate"]["verdict"] == "inconclusive");
        CHECK_CONTAINS(report["scoring_faults"][0].get<std::string>(), "exited with 9: oops");
        QCOMPARE(cli_->run({"score", "r.isoprobe", "--allow-launch"}).code, 2);
        CHECK_TEXT(read_file(cli_->path("calls")), "x\nx\nx\n");
    }

    void a_judges_variance_is_shown_apart() {
        const MockProvider provider(echo), judge([](const MockRequest&request) {
            if (request.prompt.find("c3") != std::string::npos)
                return chat_reply("It does not pass.\nVerdict: fail");
            return chat_reply(request.prompt.find("c1") != std::string::npos && request.repeat == 0
                                  ? "FAIL"
                                  : "Fine. **PASS**");
        });
        write_echo_suite(
            *cli_, provider.route("us"), 4,
            "rollouts: 5, scorer: {type: judge, rubric: Is right., route: " + judge.route("judge") + "}");
        const Json report = cli_->json({"eval"});
        QCOMPARE(judge.requests(), 12);
        QVERIFY(report["routes"][0]["pass_rate"]["per_rollout"] == Json(std::vector(5, 0.75)));
        QVERIFY(report["judge"]["split"] == 1);
        CHECK_NEAR(report["judge"]["agreement"], (3 + 1.0 / 3) / 4, 1e-12);
    }

    void a_judges_musing_is_no_verdict() {
        const MockProvider provider(echo),
            judge([](const MockRequest&) { return chat_reply("The answer does not PASS."); });
        write_echo_suite(*cli_, provider.route("us"), 2,
                         "rollouts: 2, pass_rate: 0.5, scorer: {type: judge, rubric: Is right., route: " +
                             judge.route("judge") + "}");
        const Json report = cli_->json({"eval"});
        QVERIFY(report["routes"][0]["unscored"] == 4 && report["gate"]["verdict"] == "inconclusive");
    }

    void the_worst_eval_is_reported_first() {
        const MockProvider provider([](const MockRequest& request) {
            return chat_reply(request.prompt.starts_with("hard") || request.prompt == "c1" ? "no"
                                                                                           : request.prompt);
        });
        const std::string suite =
            write_echo_suite(*cli_, provider.route("us"), 4, "name: easy, rollouts: 2, pass_rate: 0.9");
        write_file(suite, replace_all(read_file(suite), "pass_rate: 0.9}",
                                      "pass_rate: 0.9}, {name: hard, dataset: cases.csv, prompt: 'hard "
                                      "{{text}}', expected: text, rollouts: 2, pass_rate: 0.9}"));
        const std::string text = cli_->run({"eval"}).out;
        CHECK_CONTAINS(text, "us passes 75%");
        QVERIFY(text.find("us passes 0%") < text.find("us passes 75%"));
    }

    void replies_stay_text_in_every_format() {
        const std::vector<std::string> replies{"=1+1", "+1", "-1", "@SUM(A1)",
                                               "<b>\x01]]>&|*x*[a](http://b)\n#"};
        const MockProvider provider(
            [&](const MockRequest& request) { return chat_reply(replies[(request.repeat + 4) % 5]); });
        write_echo_suite(*cli_, provider.route("'<u>&s'", "concurrency: 1"), 1,
                         "rollouts: 5, pass_rate: 0.5");
        QCOMPARE(cli_->run({"eval", "--out", "r.isoprobe"}).code, 1);
        const auto report = [&](const char* format) {
            return cli_->run({"report", "r.isoprobe", "--format", format}).out;
        };

        std::vector<std::string> cells;
        const CsvText csv(report("csv"), "", {});
        for (TextPlace place; const auto record = csv.next(place);) cells.push_back(record->fields.at(8));
        QCOMPARE(cells, (std::vector<std::string>{"output", "<b>\\u0001]]>&|*x*[a](http://b)\n#", "'=1+1",
                                                  "'+1", "'-1", "'@SUM(A1)"}));

        const std::string markdown = report("markdown");
        CHECK_CONTAINS(markdown, "&lt;b&gt;\\\\u0001\\]\\]&gt;&amp;\\|\\*x\\*\\[a\\](http:&#8288;");
        QCOMPARE(std::ranges::count(markdown, '<'), 4);  // the tags that fold the details away

        QStringList elements;
        QXmlStreamReader xml(QByteArray::fromStdString(report("junit")));
        while (!xml.atEnd()) {
            if (xml.readNext() == QXmlStreamReader::StartElement)
                elements.append(xml.name().toString() + xml.attributes().value("name").toString());
        }
        QVERIFY2(!xml.hasError(), qPrintable(xml.errorString()));
        QCOMPARE(elements,
                 (QStringList{"testsuitesf", "testsuitef.cases", "testcase<u>&s", "failure", "system-out"}));
    }
};

ISOPROBE_TEST(BudgetTest)
#include "budget_test.moc"
