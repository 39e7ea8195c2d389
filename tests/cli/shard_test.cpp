#include <filesystem>
#include <set>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/store/run_tables.h"
#include "engine/store/shard.h"
#include "tests/cli/program.h"
#include "tests/support/mock_provider.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class ShardTest : public QObject {
    Q_OBJECT
    std::unique_ptr<Program> cli_;
    const std::string guarded_ = "determinism: {required: true, min_cases: 3, min_rollouts: 2}";

    Result run(const QString& line) { return cli_->run(line.split(' ')); }
    Json json(const QString& line) { return cli_->json(line.split(' ')); }
    /// Writes 1.isoprobe and so on.
    void run_shards(int count, const QString& flags = "") {
        for (int number = 1; number <= count; ++number)
            run(QString("eval --shard %1/%2 --out %1.isoprobe%3").arg(number).arg(count).arg(flags));
    }
    std::string refusal(const QString& parts) {
        const Result result = run("merge --out refused.isoprobe " + parts);
        const bool refused = result.code == 2 && !std::filesystem::exists(cli_->path("refused.isoprobe"));
        return refused ? result.err : "(it was not refused)";
    }
    std::string guard() { return json("guard")["verdict"]; }
    void edit(const std::string& file, const std::string& sql) {
        sqlite::Database(cli_->path(file)).execute(sql);
    }

    static Json without(Json report, std::initializer_list<const char*> keys) {
        for (const char* key : keys) report.erase(key);
        return report;
    }
    /// A reply is a function of its case and its rollout, in runs of six rollouts at a concurrency of one.
    static MockProvider::Handler flaky(int salt) {
        return [salt](const MockRequest& request) {
            if (request.prompt == "c7" && request.repeat % 6 == 4) return HttpResponse{400, {}, "refused"};
            const bool wrong = (request.prompt.back() + request.repeat % 6 * salt) % 5 == 0;
            return chat_reply(wrong ? "wrong" : request.prompt);
        };
    }

private slots:
    void init() { cli_ = std::make_unique<Program>(); }

    void every_request_is_in_one_shard_and_shards_are_even() {
        for (const int cases : {1, 7, 30}) {
            const Eval eval{.rollouts = 5, .cases = std::vector<Case>(cases)};
            for (int count = 1; count <= 12; ++count) {
                std::vector<int> holders(5UL * cases);
                std::set<std::int64_t> sizes;
                for (Shard shard{1, count}; shard.number <= count; ++shard.number) {
                    std::int64_t held = 0;
                    for (int cell = 0; cell < 5 * cases; ++cell) {
                        const int holds = int{shard.holds(eval, cell % cases, cell / cases)};
                        holders[cell] += holds;
                        held += holds;
                    }
                    QCOMPARE(shard.size(eval), held);
                    sizes.insert(held);
                }
                QVERIFY(holders == std::vector<int>(holders.size(), 1));
                QVERIFY(*sizes.rbegin() - *sizes.begin() <= 1);
            }
        }
        // Stored shards depend on where the cut lies.
        const Eval eval{.rollouts = 10, .cases = std::vector<Case>(30)};
        QVERIFY((Shard{1, 3}.holds(eval, 9, 3) && Shard{2, 3}.holds(eval, 10, 3)));
    }

    void merged_shards_give_the_report_of_one_whole_run() {
        const MockProvider us(flaky(1)), eu(flaky(2));
        write_echo_suite(*cli_, us.route("us", "concurrency: 1") + "," + eu.route("eu", "concurrency: 1"), 11,
                         "rollouts: 6, pass_rate: 0.9");
        const Json whole = json("eval --out whole.isoprobe");
        QVERIFY(whole["gate"]["verdict"] == "fail" && whole["routes"][0]["errors"] == 1);
        const int requests = us.requests();
        QVERIFY(json("eval --shard 2/4 --dry-run")["requests"] == 2 * 17);
        run_shards(4);
        QCOMPARE(us.requests(), 2 * requests);  // so the canaries too went once
        const Json merged = json("merge 3.isoprobe 1.isoprobe 4.isoprobe 2.isoprobe --out m.isoprobe");
        CHECK_TEXT(dump(without(merged, {"run", "time"})), dump(without(whole, {"run", "time"})));
        for (const QString format : {"csv", "markdown", "junit"})
            CHECK_TEXT(run("report m.isoprobe --format " + format).out,
                       run("report whole.isoprobe --format " + format).out);
        QCOMPARE(run("report m.isoprobe").code, 1);
        QCOMPARE(run("verify m.isoprobe").code, 0);
    }

    void a_lone_shard_passes_no_gate_and_no_guard() {
        const MockProvider provider(echo);
        write_echo_suite(*cli_, provider.route("us"), 3, "rollouts: 6, pass_rate: 0.1", guarded_);
        const Result first = run("eval --shard 1/2 --out 1.isoprobe");
        QCOMPARE(first.code, 0);
        CHECK_CONTAINS(first.out, "This is only shard 1 of 2");
        const Json report = json("report 1.isoprobe");
        QVERIFY(report["gate"]["verdict"] == "inconclusive" && report["shard"]["count"] == 2);
        QVERIFY(report["routes"][0]["ok"] == 9 && report["routes"][0]["missing"] == 0);
        QCOMPARE(run("report 1.isoprobe").code, 3);
        CHECK_CONTAINS(run("report 1.isoprobe --format junit").out, "errors=\"2\"");
        CHECK_CONTAINS(run("eval --baseline 1.isoprobe").err, "only shard 1 of 2");
        CHECK_CONTAINS(run("history 1.isoprobe").err, "there is no run");
        run("eval --shard 2/2 --out 2.isoprobe");
        CHECK_TEXT(guard(), "TEST_STALE");

        QCOMPARE(run("merge 1.isoprobe 2.isoprobe --out m.isoprobe").code, 0);
        CHECK_TEXT(guard(), "DETERMINISM_VERIFIED");
        // It is as old as its first reply, however late it was merged.
        const auto first_us =
            sqlite::Database(cli_->path("1.isoprobe")).integer("SELECT min(started_us) FROM observations");
        CHECK_TEXT(
            json(QString("guard --at %1").arg(double(first_us) / 1e6 + 86400.001, 0, 'f', 4))["verdict"],
            "TEST_STALE");
    }

    void a_difference_between_vantage_points_shows_only_once_merged() {
        std::atomic<bool> far = false;
        const MockProvider provider(
            [&](const MockRequest& request) { return chat_reply(request.prompt + (far ? "." : "")); });
        write_echo_suite(*cli_, provider.route("api"), 3, "rollouts: 8", guarded_);
        CHECK_CONTAINS(run("eval --shard 1/2 --out 1.isoprobe --vantage paris").out, "Probed from paris");
        far = true;
        QVERIFY(json("eval --shard 2/2 --out 2.isoprobe --vantage osaka").at("divergent").empty());
        const Json merged = json("merge 1.isoprobe 2.isoprobe --out m.isoprobe");
        QVERIFY(merged["vantages"] == Json({{"osaka", 12}, {"paris", 12}}));
        QVERIFY(merged["divergent"] == Json({"api"}));
        CHECK_CONTAINS(dump(merged["causes"]), "vantage");
        for (const QString format : {"text", "markdown", "junit"})
            CHECK_CONTAINS(run("report m.isoprobe --format " + format).out, "osaka (12 replies) and paris");
        CHECK_TEXT(guard(), "DIVERGENCE_DETECTED");
    }

    void a_missing_repeated_unfinished_or_foreign_shard_is_named() {
        const MockProvider provider(echo);
        write_echo_suite(*cli_, provider.route("us"), 4, "rollouts: 3");
        run_shards(3);
        CHECK_CONTAINS(refusal("1.isoprobe 3.isoprobe"), "shard 2/3 is missing");
        CHECK_CONTAINS(refusal("2.isoprobe"), "shards 1/3 and 3/3 are missing");
        const auto with_odd = [&](const QString& flags) {
            std::filesystem::remove(cli_->path("odd.isoprobe"));
            run("eval --out odd.isoprobe " + flags);
            return refusal("odd.isoprobe 1.isoprobe 2.isoprobe");
        };
        const std::string foreign = "odd.isoprobe is foreign to 1.isoprobe: ";
        CHECK_CONTAINS(with_odd("--shard 2/3"), "shard 2/3 is repeated, in odd.isoprobe and 2.isoprobe");
        CHECK_CONTAINS(with_odd("--shard 3/4"), foreign + "it is shard 3 of 4");
        CHECK_CONTAINS(with_odd("--rollouts 3"), foreign + "it is a whole run");
        CHECK_CONTAINS(with_odd("--shard 3/3 --rollouts 4"), foreign + "evals/0/rollouts was 3 and is 4");
        CHECK_CONTAINS(with_odd("--shard 3/3 --seed 2"), foreign + "--seed was 1 and is 2");
        CHECK_CONTAINS(with_odd("--shard 3/3 --max-requests 1"), "odd.isoprobe, shard 3/3, is unfinished");
        cli_->write("cases.csv", "text\nc1\nc2\nc3\nc9\n");
        CHECK_CONTAINS(with_odd("--shard 3/3"), foreign + "case \"4\" of cases.csv differs");
        CHECK_CONTAINS(refusal("1.isoprobe cases.csv"), "not a run file");
        edit("2.isoprobe", "DROP TRIGGER observations_keep_values; UPDATE observations SET duration_us = 1");
        CHECK_CONTAINS(refusal("1.isoprobe 2.isoprobe 3.isoprobe"),
                       "2.isoprobe: it does not match its receipts");
    }

    void bad_flags_are_refused_before_any_request() {
        const MockProvider provider(echo);
        write_echo_suite(*cli_, provider.route("us"), 2, "rollouts: 2");
        for (const QString shard : {"0/3", "4/3", "1", "1/", "/2", "1/2/3", "1.5/2", "a/b", "1/99999999999"})
            CHECK_CONTAINS(run("eval --shard " + shard).err, "--shard cannot be");
        CHECK_CONTAINS(run("eval --shard 1/5").err, "cannot be shared among 5 shards");
        CHECK_CONTAINS(run("eval --shard 1/2 --baseline x").err, "Pass --baseline to `isoprobe merge`");
        CHECK_CONTAINS(run("eval --vantage a\nb").err, "one line");
        QCOMPARE(provider.requests(), 0);
    }

    void a_resumed_shard_keeps_to_its_share_and_may_change_its_concurrency() {
        const MockProvider provider(echo);
        write_echo_suite(*cli_, provider.route("us", "concurrency: 2"), 5, "rollouts: 4");
        QCOMPARE(run("eval --shard 2/2 --out 2.isoprobe --max-requests 3").code, 3);
        CHECK_CONTAINS(run("eval --resume 2.isoprobe --shard 1/2").err,
                       "it is shard 2 of 2, not shard 1 of 2");
        write_echo_suite(*cli_, provider.route("us", "concurrency: 6"), 5, "rollouts: 4");
        QCOMPARE(run("eval --resume 2.isoprobe").code, 0);
        QCOMPARE(provider.requests(), 10);
        run("eval --shard 1/2 --out 1.isoprobe");
        const Json route = json("merge 1.isoprobe 2.isoprobe --out m.isoprobe")["routes"][0];
        QVERIFY(route["ok"] == 20 && route["notes"] == Json({"ran at a concurrency of 2 to 6"}));
        CHECK_CONTAINS(run("eval --resume m.isoprobe").err, "Resume its parts");
    }

    void a_strangers_shard_does_not_become_our_word() {
        const MockProvider provider(echo);
        write_echo_suite(*cli_, provider.route("us"), 3, "rollouts: 4", guarded_);
        run("eval --shard 1/2 --out 1.isoprobe");
        const QByteArray own = qgetenv("XDG_CONFIG_HOME");
        qputenv("XDG_CONFIG_HOME", cli_->path("stranger").c_str());
        run("eval --shard 2/2 --out 2.isoprobe");
        qputenv("XDG_CONFIG_HOME", own);
        CHECK_CONTAINS(run("merge 1.isoprobe 2.isoprobe --out m.isoprobe").err,
                       "2.isoprobe is signed by key");
        CHECK_TEXT(guard(), "TEST_STALE");
        const QString trusting = "1.isoprobe 2.isoprobe --trust " + own + "/isoprobe/signing-key.pem";
        QCOMPARE(run("verify m.isoprobe --trust " + own + "/isoprobe/signing-key.pem").code, 1);
        CHECK_CONTAINS(refusal(trusting), "which you do not trust");
        std::filesystem::copy_file(cli_->path("2.isoprobe"), cli_->path("later.isoprobe"));
        edit("later.isoprobe", "DROP TABLE receipts");
        run("receipts later.isoprobe --sign --out receipts");
        CHECK_CONTAINS(run("merge 1.isoprobe later.isoprobe --out l.isoprobe").err,
                       "signed only after it ran");
        CHECK_TEXT(guard(), "TEST_STALE");
        run("merge --out n.isoprobe " + trusting + " --trust stranger/isoprobe/signing-key.pem");
        CHECK_TEXT(guard(), "DETERMINISM_VERIFIED");
    }

    void shards_of_a_part_of_the_suite_are_no_complete_test() {
        const MockProvider provider(echo);
        write_echo_suite(*cli_, provider.route("us"), 5, "rollouts: 4", guarded_);
        run_shards(2, " --limit 4");
        QCOMPARE(run("merge 1.isoprobe 2.isoprobe --out m.isoprobe --suite isoprobe.yml").code, 0);
        CHECK_TEXT(guard(), "TEST_STALE");
        write_echo_suite(*cli_, provider.route("us"), 6, "rollouts: 4", guarded_);
        CHECK_CONTAINS(refusal("1.isoprobe 2.isoprobe --suite isoprobe.yml"),
                       "not the suite that the shards ran");
    }

    void equal_outputs_share_one_verdict_though_each_shard_asked_the_judge() {
        const MockProvider provider(echo),
            judge([](const MockRequest&request) { return chat_reply(request.repeat < 3 ? "PASS" : "FAIL"); });
        write_echo_suite(
            *cli_, provider.route("us"), 2,
            "rollouts: 4, scorer: {type: judge, rubric: Is right., route: " + judge.route("j") + "}");
        run_shards(2);
        QVERIFY(json("report 2.isoprobe")["routes"][0]["pass_rate"]["mean"] == 0);
        const Json merged = json("merge 2.isoprobe 1.isoprobe --out m.isoprobe");
        QVERIFY(merged["routes"][0]["pass_rate"]["per_rollout"] == Json(std::vector(4, 1.0)));
        QVERIFY(merged["judge"] == Json({{"outputs", 2}, {"split", 0}, {"agreement", 1}}));
    }

    void the_merge_takes_the_baseline_and_tells_of_a_pause() {
        std::atomic<bool> broken = false;
        const MockProvider provider(
            [&](const MockRequest& request) { return chat_reply(broken ? "no" : request.prompt); });
        write_echo_suite(*cli_, provider.route("us"), 6, "rollouts: 6");
        run("eval --out base.isoprobe");
        broken = true;
        run_shards(2);
        edit("1.isoprobe",
             "DROP TABLE receipts; DROP TRIGGER observations_keep_values; "
             "UPDATE observations SET started_us = started_us - 5 * 3600000000");
        const Result merged = run("merge 1.isoprobe 2.isoprobe --out m.isoprobe --baseline base.isoprobe");
        QCOMPARE(merged.code, 1);
        CHECK_CONTAINS(merged.out, "regressed against the baseline");
        CHECK_CONTAINS(merged.out, "for 5.0 h none ran");
        CHECK_CONTAINS(merged.err, "1.isoprobe is not signed");
    }

    void sessions_follow_one_another_in_time() {
        const MockProvider provider(flaky(1));
        write_echo_suite(*cli_, provider.route("us", "concurrency: 1"), 5, "rollouts: 6, pass_rate: 0.5");
        const Json whole = json("eval --out whole.isoprobe");
        run("eval --out b.isoprobe --rollouts 2 --pass-rate 0.99");
        run("eval --out a.isoprobe --rollouts 4 --seed 9");
        const auto links = [&] {
            return sqlite::Database(cli_->path(".isoprobe/ledger.sqlite"))
                .integer("SELECT max(link) FROM receipts");
        };
        const std::int64_t before = links();
        const Json merged = json("merge a.isoprobe b.isoprobe --out m.isoprobe");
        CHECK_TEXT(dump(without(merged, {"run", "time", "merge_notes"})),
                   dump(without(whole, {"run", "time", "merge_notes"})));
        CHECK_CONTAINS(dump(merged["merge_notes"]), "joins 2 sessions");
        QCOMPARE(links(), before);
        CHECK_CONTAINS(run("merge m.isoprobe whole.isoprobe --out n.isoprobe").out, "joins 3 sessions");
        CHECK_CONTAINS(refusal("m.isoprobe a.isoprobe"),
                       "a session is repeated, in m.isoprobe and a.isoprobe");
        CHECK_CONTAINS(refusal("a.isoprobe"), "is a whole run already");
        run("eval --out c.isoprobe --limit 3");
        CHECK_CONTAINS(refusal("a.isoprobe c.isoprobe"), "cases.csv had 5 cases and has 3");
    }
};

ISOPROBE_TEST(ShardTest)
#include "shard_test.moc"
