// A budget that lives in the suite, for a function with no right answers.
#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/store/sqlite.h"
#include "engine/suite/suite_file.h"
#include "tests/cli/program.h"
#include "tests/support/mock_provider.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class ContractTest : public QObject {
    Q_OBJECT
    std::unique_ptr<Program> cli_;
    std::atomic<bool> reversed_ = false;
    /// It never words a decision twice alike.
    MockProvider decider_{[this](const MockRequest& request) {
        return chat_reply(fmt::format("Note {}. It is {}.", request.repeat,
                                      reversed_ && request.prompt != "c1" ? "denied" : "approved"));
    }};

    std::string write_suite(const std::string& routes, int cases, const std::string& keys) {
        const std::string path = write_echo_suite(*cli_, routes, cases, keys);
        return cli_->write("isoprobe.yml", replace_all(read_file(path), "expected: text, ", ""));
    }

    void calibrate(const QStringList& flags = {}) {
        std::filesystem::remove(cli_->path("c.isoprobe"));
        cli_->run(QStringList{"eval", "--out", "c.isoprobe"} + flags);
        const Result written = cli_->run({"calibrate", "c.isoprobe", "--write", "isoprobe.yml"});
        QVERIFY2(written.code == 0, written.err.c_str());
    }

private slots:
    void init() {
        cli_ = std::make_unique<Program>();
        reversed_ = false;
    }

    void a_change_fails_until_the_same_command_accepts_it() {
        write_suite(decider_.route("us"), 20, "level: answer, extract: 'is (\\w+)'");
        calibrate();
        CHECK_CONTAINS(read_file(cli_->path("isoprobe.yml")),
                       "agreement: 0.98, rollouts: 10, baseline: cases.baseline.json");
        QCOMPARE(cli_->run({"eval"}).code, 0);
        reversed_ = true;
        const Result failed = cli_->run({"eval", "--out", "bad.isoprobe"});
        QCOMPARE(failed.code, 1);
        CHECK_CONTAINS(failed.out, "\"approved\" → \"denied\"");
        QCOMPARE(cli_->run({"compare", "c.isoprobe", "bad.isoprobe"}).code, 1);
        QCOMPARE(cli_->run({"eval", "--agreement", "0", "--baseline", "c.isoprobe"}).code, 1);
        QCOMPARE(cli_->run({"redact", "bad.isoprobe", "--out", "copy.isoprobe"}).code, 0);
        QCOMPARE(cli_->json({"report", "copy.isoprobe"})["routes"][0]["agreement"]["mean"].get<double>(),
                 0.05);
        QCOMPARE(read_file(cli_->path("copy.isoprobe")).find("approved"), std::string::npos);

        std::filesystem::copy_file(cli_->path("cases.baseline.json"), cli_->path("old.json"));
        CHECK_CONTAINS(cli_->run({"calibrate", "bad.isoprobe", "--write", "isoprobe.yml"}).err,
                       "CHANGED on 19 cases");
        CHECK_CONTAINS(read_file(cli_->path("cases.baseline.json")), "\"usual\": \"denied\"");
        QCOMPARE(cli_->run({"eval"}).code, 0);
        QCOMPARE(cli_->run({"eval", "--baseline", "old.json"}).code, 1);
    }

    void a_baseline_file_that_is_gone_or_damaged_is_no_pass() {
        const MockProvider provider(echo);
        write_suite(provider.route("us"), 20, "rollouts: 4");
        calibrate();
        cli_->write("cases.baseline.json", "<<<<<<< HEAD\n" + read_file(cli_->path("cases.baseline.json")));
        CHECK_CONTAINS(cli_->run({"eval"}).err, "cases.baseline.json:1");
        std::filesystem::remove(cli_->path("cases.baseline.json"));
        QCOMPARE(cli_->run({"eval"}).code, 3);
        calibrate();
        QCOMPARE(cli_->run({"eval"}).code, 0);
    }

    void a_suite_that_is_json_stays_json() {
        const MockProvider provider(echo);
        cli_->write("cases.csv", "text\na\nb\nc\n");
        const Json route{{"name", "us"}, {"url", provider.url()}, {"model", "m"}};
        const Json suite{{"function", "f"},
                         {"prompt", "{{text}}"},
                         {"routes", Json::array({route})},
                         {"evals", Json::array({Json{{"dataset", "cases.csv"}}})}};
        for (const int indent : {-1, 2}) {
            std::filesystem::remove(cli_->path("cases.baseline.json"));
            cli_->write("isoprobe.yml", suite.dump(indent));
            calibrate();
            QVERIFY(Json::parse(read_file(cli_->path("isoprobe.yml")))["evals"][0]["agreement"] == 0.98);
        }
    }

    void a_budget_from_a_log_of_other_cases_cannot_pass_until_it_has_a_baseline() {
        const MockProvider provider(echo);
        write_suite(provider.route("us"), 6, "rollouts: 4");
        cli_->write("log.csv", "case,output\nx,A\nx,A\nx,A\ny,A\ny,A\ny,A\n");
        cli_->run({"import", "log.csv", "--out", "log.isoprobe"});
        CHECK_CONTAINS(cli_->run({"calibrate", "log.isoprobe", "--write", "isoprobe.yml"}).err,
                       "NO baseline was written");
        QCOMPARE(cli_->run({"eval"}).code, 3);
    }

    void the_calibrated_subset_stays_when_a_row_goes() {
        const MockProvider provider(echo);
        const std::string suite = write_suite(provider.route("us"), 300, "rollouts: 3");
        const auto prompts = [&](const SuiteOverrides& overrides) {
            std::set<std::string> found;
            const Suite loaded = load_suite(suite, overrides);
            for (const Case& each : loaded.evals[0].cases) found.insert(each.messages[0].content);
            return found;
        };
        const std::set<std::string> calibrated = prompts({.limit = 30, .seed = 5});
        calibrate({"--limit", "30", "--seed", "5"});
        QCOMPARE(prompts({}), calibrated);
        cli_->write("cases.csv",
                    replace_all(read_file(cli_->path("cases.csv")), "\n" + *calibrated.begin() + "\n", "\n"));
        QCOMPARE(std::ranges::count_if(
                     prompts({}), [&](const std::string& prompt) { return calibrated.contains(prompt); }),
                 29);
        QCOMPARE(cli_->run({"eval"}).code, 0);
    }

    void a_command_judges_each_pair_once_and_its_verdicts_are_signed() {
        cli_->write("judge.sh",
                    "read -r pair; echo \"$pair\" >> asked; case $pair in *approved*denied* | "
                    "*denied*approved*) echo 0;; *) echo 1;; esac");
        write_suite(decider_.route("us"), 6,
                    "rollouts: 4, level: meaning, meaning: {command: [sh, judge.sh]}");
        CHECK_CONTAINS(cli_->run({"eval"}).err, "--allow-launch");
        calibrate({"--allow-launch"});
        QCOMPARE(std::ranges::count(read_file(cli_->path("asked")), '\n'), 3);
        QCOMPARE(cli_->run({"eval", "--allow-launch"}).code, 0);
        reversed_ = true;
        QCOMPARE(cli_->run({"eval", "--allow-launch", "--out", "bad.isoprobe"}).code, 1);
        std::filesystem::remove(cli_->path("judge.sh"));
        QCOMPARE(cli_->run({"report", "bad.isoprobe"}).code, 1);
        QCOMPARE(cli_->run({"redact", "bad.isoprobe", "--out", "copy.isoprobe"}).code, 0);
        QCOMPARE(cli_->run({"report", "copy.isoprobe"}).code, 1);
        QCOMPARE(cli_->run({"verify", "copy.isoprobe"}).code, 0);
        sqlite::Database(cli_->path("bad.isoprobe")).execute("UPDATE meanings SET agree = 1");
        QCOMPARE(cli_->run({"verify", "bad.isoprobe"}).code, 1);
        const Json unjudged = cli_->json({"eval", "--allow-launch"});
        QVERIFY(unjudged["gate"]["verdict"] == "inconclusive" && unjudged["routes"][0]["unjudged"] == 60);
    }

    void a_judge_route_compares_one_field() {
        const MockProvider writer([](const MockRequest& request) {
            return chat_reply(dump(Json{{"n", 1},
                                        {"why", fmt::format("Note {}. It is {}.", request.repeat,
                                                            request.repeat == 3 ? "denied" : "approved")}}));
        });
        const MockProvider judge([](const MockRequest& request) {
            return chat_reply(request.prompt.find("denied") == std::string::npos
                                  ? "AGREE"
                                  : "It is approved.\nIt is denied.\nCONFLICT");
        });
        write_suite(writer.route("us"), 2,
                    "rollouts: 5, fields: {/why: meaning}, meaning: {judge: " + judge.route("judge") + "}");
        const Json route = cli_->json({"eval"})["routes"][0];
        QVERIFY(route["agreement"]["mean"] == 0.8 && route["fields"][0]["path"] == "/why" &&
                route["fields"][0]["agreement"] == 0.8);
        QCOMPARE(judge.requests(), 4);
    }
};

ISOPROBE_TEST(ContractTest)
#include "contract_test.moc"
