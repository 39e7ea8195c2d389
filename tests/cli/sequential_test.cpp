// `eval --sequential` and the choice that `calibrate` shows, against a provider on loopback.
#include <fmt/format.h>

#include <filesystem>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/store/sqlite.h"
#include "tests/cli/program.h"
#include "tests/support/mock_provider.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class SequentialTest : public QObject {
    Q_OBJECT
    std::unique_ptr<Program> cli_;
    std::mutex mutex_;
    MockProvider::Handler behaviour_;
    MockProvider provider_{[this](const MockRequest& request) {
        const std::lock_guard lock(mutex_);
        return behaviour_(request);
    }};

    void behave(MockProvider::Handler behaviour) {
        const std::lock_guard lock(mutex_);
        behaviour_ = std::move(behaviour);
    }

    /// c40 is right on every other try.
    static HttpResponse healthy(const MockRequest& request) {
        return chat_reply(request.prompt == "c40" && request.repeat % 2 == 1 ? "no" : request.prompt, "m-1");
    }
    static HttpResponse with_c7_broken(const MockRequest& request) {
        return chat_reply(request.prompt == "c7" ? "no" : request.prompt, "m-2");
    }

    void calibrate() {
        QCOMPARE(cli_->run({"eval", "--out", "calibration.isoprobe", "--allow-launch"}).code, 0);
        QCOMPARE(cli_->run({"calibrate", "calibration.isoprobe", "--write", "isoprobe.yml"}).code, 0);
    }
    void calibrate_echo(const std::string& eval_keys = "") {
        write_echo_suite(*cli_, provider_.route("us"), 40, "rollouts: 20" + eval_keys);
        calibrate();
    }

    void write_unlabelled_suite(const std::string& eval_keys) {
        std::string rows = "text\n";
        for (int number = 1; number <= 40; ++number) rows += fmt::format("c{}\n", number);
        cli_->write("cases.csv", rows);
        cli_->write("isoprobe.yml",
                    "function: f\nprompt: {user: \"{{text}}\"}\nroutes: [" + provider_.route("us") +
                        "]\nevals: [{dataset: cases.csv, rollouts: 20, " + eval_keys + "}]\n");
    }

    Result gate(const QStringList& flags = {}) {
        return cli_->run(QStringList{"eval", "--sequential", "--pause", "0", "--allow-launch"} + flags);
    }
    static Json parsed(const Result& result) { return Json::parse(result.out); }

private slots:
    void init() {
        cli_ = std::make_unique<Program>();
        behave(healthy);
    }

    void a_pass_names_the_rows_that_it_did_not_send() {
        write_unlabelled_suite("level: bytes");
        calibrate();
        cli_->write("cases.csv",
                    replace_all(replace_all(read_file(cli_->path("cases.csv")), "c7\n", "edited\n"),
                                "c38\nc39\n", ""));
        behave([](const MockRequest& request) { return chat_reply(request.prompt, "m-2"); });
        cli_->write("isoprobe.yml",
                    replace_all(read_file(cli_->path("isoprobe.yml")), "agreement: 0.9", "agreement: 0.5"));
        const Result result = gate({"--format", "markdown"});
        QCOMPARE(result.code, 0);
        CHECK_CONTAINS(result.out, "Cases 7 and 38 were not sent");  // c40 has no usual reply
        CHECK_CONTAINS(result.out, "This run left out 3 cases of the baseline.");
        CHECK_CONTAINS(result.out, "To test the 1 new or edited case");
        CHECK_CONTAINS(result.out, "Changed on us since the baseline");
    }

    void passes_an_unchanged_system_and_says_what_that_means() {
        calibrate_echo();
        const int before = provider_.requests();
        const Result result = gate({"--json", "--out", "r.isoprobe"});
        const Json report = parsed(result), &sequential = report["sequential"];
        QCOMPARE(result.code, 0);
        QVERIFY(sequential["requests"] == provider_.requests() - before && sequential["requests"] < 160);
        QVERIFY(sequential["fixed_requests"] == 400 && sequential["false_alarm"] == 0.01 &&
                sequential["broken"].empty());
        CHECK_CONTAINS(sequential["rules_out"], "It does not rule out a smaller fall");
        QVERIFY(report["routes"][0]["pass_rate"]["mean"].is_null() &&
                report["routes"][0]["budget"].is_null());
        QVERIFY(report["gate"]["checks"].size() == 1 && report["gate"]["checks"][0]["check"] == "sequential");
        CHECK_CONTAINS(cli_->run({"report", "r.isoprobe"}).out, "stands in for the rate gates");
        for (const QStringList& misuse :
             {QStringList{"calibrate", "r.isoprobe"},
              {"compare", "calibration.isoprobe", "r.isoprobe"},
              {"score", "r.isoprobe"},
              {"eval", "--baseline", "r.isoprobe"},
              {"merge", "calibration.isoprobe", "r.isoprobe", "--out", "m.isoprobe"}})
            CHECK_CONTAINS(cli_->run(misuse).err, "this is a sequential run");
    }

    void names_a_broken_case_and_signs_the_verdict() {
        calibrate_echo();
        behave(with_c7_broken);
        const Result result = gate({"--out", "r.isoprobe"});
        QCOMPARE(result.code, 1);
        CHECK_CONTAINS(result.out, "case 7 broke");
        CHECK_CONTAINS(result.out, "\"c7\" → \"no\"");
        CHECK_CONTAINS(result.out, "\"m-2\"");
        QVERIFY(cli_->json({"report", "r.isoprobe"})["sequential"]["broken"] == Json::array({"7"}));
        CHECK_CONTAINS(cli_->run({"report", "r.isoprobe", "--format", "junit"}).out, "<failure");
        QCOMPARE(cli_->run({"verify", "r.isoprobe"}).code, 0);

        QCOMPARE(cli_->run({"redact", "r.isoprobe", "--out", "copy.isoprobe"}).code, 0);
        QCOMPARE(cli_->run({"report", "copy.isoprobe"}).code, 1);
        QCOMPARE(cli_->run({"verify", "copy.isoprobe"}).code, 0);
        sqlite::Database(cli_->path("r.isoprobe"))
            .execute(
                "UPDATE events SET detail = replace(detail, 'regressed', 'passed') WHERE kind = "
                "'sequential'");
        QCOMPARE(cli_->run({"verify", "r.isoprobe"}).code, 1);
    }

    void waits_out_a_burst() {
        calibrate_echo();
        behave([ends_us = std::int64_t{0}](const MockRequest& request) mutable {
            if (ends_us == 0) ends_us = now_microseconds() + 500'000;
            return now_microseconds() < ends_us ? chat_reply("no", "m-1") : healthy(request);
        });
        const Json report = cli_->json({"eval", "--sequential", "--pause", "0.6"});
        QVERIFY(report["gate"]["verdict"] == "pass" && report["sequential"]["routes"][0]["pauses"] >= 1);
        behave(wrong);
        CHECK_CONTAINS(gate().out, "steady cases fell (");
    }

    void a_cap_stops_it_and_resuming_sends_only_the_rest() {
        calibrate_echo();
        behave(with_c7_broken);
        const Json whole = parsed(gate({"--json"}))["sequential"];
        const int before = provider_.requests();
        QCOMPARE(gate({"--max-requests", "17", "--out", "r.isoprobe"}).code, 3);
        QCOMPARE(provider_.requests() - before, 17);
        QVERIFY(cli_->json({"eval", "--resume", "r.isoprobe"})["sequential"] == whole);
        // A verdict cannot be tried for again.
        behave(healthy);
        QCOMPARE(cli_->run({"eval", "--resume", "r.isoprobe"}).code, 1);
        QVERIFY(whole["requests"] == provider_.requests() - before);
    }

    void a_resumed_run_keeps_a_baseline_file_that_a_flag_named() {
        calibrate_echo();
        write_echo_suite(*cli_, provider_.route("us"), 40, "rollouts: 10, pass_rate: 0.5");
        behave(with_c7_broken);
        for (const QStringList& kind : {QStringList{"--sequential", "--pause", "0"}, QStringList()}) {
            const QString run = QString("r%1.isoprobe").arg(kind.size());
            QCOMPARE(cli_->run(QStringList{"eval", "--baseline", "cases.baseline.json", "--max-requests", "5",
                                           "--out", run} +
                               kind)
                         .code,
                     3);
            QCOMPARE(cli_->run({"eval", "--resume", run}).code, 1);
        }
    }

    void replies_that_are_missing_or_replayed_earn_no_pass() {
        calibrate_echo();
        behave([](const MockRequest& request) {
            return request.prompt == "c9" ? HttpResponse{.status = 400, .body = "{}"} : healthy(request);
        });
        QCOMPARE(gate({"--out", "r.isoprobe"}).code, 3);
        behave(healthy);
        QCOMPARE(cli_->run({"eval", "--resume", "r.isoprobe"}).code, 0);
        behave([](const MockRequest& request) {
            return ended_reply(request.prompt, "stop", "id-" + request.prompt);
        });
        const Result cached = gate();
        QCOMPARE(cached.code, 3);
        CHECK_CONTAINS(cached.out, "a cache replayed");
    }

    void passes_no_check_that_it_cannot_make() {
        write_echo_suite(*cli_, provider_.route("us"), 40, "rollouts: 10");
        CHECK_CONTAINS(gate().err, "needs a baseline");
        calibrate_echo();
        QCOMPARE(gate({"--shard", "1/2"}).code, 2);
        const Result above_baseline = gate({"--pass-rate", "0.999"});
        QCOMPARE(above_baseline.code, 3);
        CHECK_CONTAINS(above_baseline.out, "under its pass_rate gate");
        CHECK_CONTAINS(gate({"--pass-rate", "0.985"}).out, "within a point");
        write_echo_suite(*cli_, provider_.route("us"), 43,
                         "rollouts: 10, baseline: cases.baseline.json, pass_rate: 0.95");
        CHECK_CONTAINS(gate().out, "3 cases that the baseline lacks");
        const std::string with_baseline = "rollouts: 10, baseline: cases.baseline.json";
        write_echo_suite(*cli_, provider_.route("us"), 40, with_baseline + ", case_floor: 0.1");
        QCOMPARE(gate().code, 3);
        write_echo_suite(*cli_, provider_.route("us"), 50, with_baseline);
        CHECK_CONTAINS(gate().out, "only 40 of its 50 cases");
        write_echo_suite(*cli_, provider_.route("us") + "," + provider_.route("eu"), 40, with_baseline);
        QCOMPARE(gate().code, 3);
    }

    void is_no_complete_test_for_the_guard() {
        behave(echo);
        write_echo_suite(*cli_, provider_.route("us"), 30, "rollouts: 5");
        calibrate();
        write_echo_suite(*cli_, provider_.route("us"), 30, "rollouts: 10, baseline: cases.baseline.json",
                         "determinism: {required: true}");
        std::filesystem::remove_all(cli_->path(".isoprobe"));
        QCOMPARE(gate().code, 3);
        QCOMPARE(cli_->run({"guard"}).code, 1);
    }

    void watches_the_steady_field_beside_a_noisy_one() {
        const auto invoices = [](const std::string& broken) {
            return [broken](const MockRequest& request) {
                return chat_reply(fmt::format("{{\"note\": {}, \"total\": {}}}", request.repeat,
                                              int{request.prompt == broken}));
            };
        };
        behave(invoices(""));
        write_unlabelled_suite("level: json");
        calibrate();
        CHECK_CONTAINS(parsed(gate({"--json"}))["sequential"]["rules_out"], "1 noisy field");
        behave(invoices("c3"));
        CHECK_CONTAINS(gate().out, "Case 3, /total: 0 → 1");
        for (const char* reply :
             {"{\"note\": 1, \"total\": 0, \"error\": 1}", "{\"note\": null, \"total\": 0}"}) {
            behave([reply](const MockRequest&) { return chat_reply(reply); });
            QCOMPARE(gate().code, 1);
        }
    }

    void waits_for_a_command_that_scores_or_judges() {
        for (const char* keys :
             {"scorer: {type: command, command: [sh, -c, 'grep -q oops && echo 0 || echo 1']}",
              "level: meaning, meaning: {command: [sh, -c, 'grep -q oops && echo 0 || echo 1']}"}) {
            cli_ = std::make_unique<Program>();
            behave(echo);
            write_unlabelled_suite(keys);
            calibrate();
            behave([](const MockRequest& request) { return chat_reply(request.prompt + "."); });
            QCOMPARE(gate().code, 0);
            behave([](const MockRequest& request) {
                return chat_reply(request.prompt == "c5" ? "oops" : request.prompt);
            });
            QVERIFY(parsed(gate({"--json"}))["sequential"]["broken"] == Json::array({"5"}));
        }
    }

    void calibrate_joins_runs_and_sets_the_two_gates_side_by_side() {
        write_echo_suite(*cli_, provider_.route("us", "price: {input: 1000, output: 0}"), 40, "rollouts: 25");
        for (const char* name : {"a.isoprobe", "b.isoprobe"})
            QCOMPARE(cli_->run({"eval", "--out", name}).code, 0);
        const Json report = cli_->json({"calibrate", "b.isoprobe", "a.isoprobe", "--write", "isoprobe.yml"});
        const Json &choice = report["calibration"]["choice"], &sequential = choice["sequential"];
        QVERIFY(report["routes"][0]["rollouts"] == 50 && report["calibration"]["false_alarm"] <= 0.05);
        QVERIFY(choice["fixed"]["requests"] == 400 &&
                choice["fixed"]["false_alarm"] == report["calibration"]["false_alarm"]);
        QVERIFY(sequential["prompt_cost"] > 0 && sequential["prompt_cost"] < choice["fixed"]["prompt_cost"]);
        CHECK_NEAR(parsed(gate({"--json"}))["sequential"]["requests"], sequential["requests"].get<double>(),
                   20);
        CHECK_NEAR(parsed(gate({"--json", "--dry-run"}))["requests"], sequential["requests"].get<double>(),
                   0);

        CHECK_CONTAINS(cli_->run({"calibrate", "a.isoprobe", "a.isoprobe"}).err, "Name each run once");
        QCOMPARE(cli_->run({"eval", "--limit", "39", "--out", "c.isoprobe"}).code, 0);
        CHECK_CONTAINS(cli_->run({"calibrate", "a.isoprobe", "c.isoprobe"}).err, "cannot be joined");
    }

    void calibrate_joins_imports_by_the_names_of_their_cases() {
        cli_->write("a.csv",
                    "case,rollout,score,time\nx,0,1,2026-01-01T00:00:00Z\ny,0,0,2026-01-01T00:00:01Z\n");
        cli_->write("b.csv",
                    "case,rollout,score,time\ny,0,0,2026-01-02T00:00:00Z\nx,0,1,2026-01-02T00:00:01Z\n");
        for (const QString name : {"a", "b"})
            QCOMPARE(cli_->run({"import", name + ".csv", "--out", name + ".isoprobe"}).code, 0);
        const Json report = cli_->json({"calibrate", "a.isoprobe", "b.isoprobe"});
        QVERIFY(report["calibration"]["occasions"] == 2 &&
                report["calibration"]["routes"][0]["noisy_cases"].empty());
        QVERIFY(report["routes"][0]["pass_rate"]["per_rollout"] == Json::array({0.5, 0.5}));
    }
};

ISOPROBE_TEST(SequentialTest)
#include "sequential_test.moc"
