// A check that was declared and not made must never count as passed.
#include <filesystem>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/store/sqlite.h"
#include "tests/cli/program.h"
#include "tests/support/mock_provider.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class ChecksTest : public QObject {
    Q_OBJECT
    const MockProvider good_{echo}, bad_{wrong};

    /// Such as "pass_rate us held; pass_rate eu not-made".
    static std::string checks_in(const Json& report) {
        std::vector<std::string> checks;
        for (const Json& check : report["gate"]["checks"])
            checks.push_back(join({check["check"], check["route"], check["result"]}, " "));
        return join(checks, "; ");
    }

private slots:
    void resuming_keeps_the_baseline() {
        Program cli;
        std::atomic<bool> broken = false;
        const MockProvider provider([&](const MockRequest& request) {
            return broken && request.prompt.ends_with('5') ? wrong(request) : echo(request);
        });
        write_echo_suite(cli, provider.route("us"), 20, "rollouts: 5, pass_rate: 0.7");
        for (const char* name : {"runs/base.isoprobe", "other.isoprobe"})
            QCOMPARE(cli.run({"eval", "--out", name}).code, 0);
        broken = true;
        QCOMPARE(cli.run({"eval", "--baseline", "runs/base.isoprobe", "--out", "runs/a.isoprobe",
                          "--max-requests", "3"})
                     .code,
                 3);
        std::filesystem::rename(cli.path("runs"), cli.path("moved"));
        QCOMPARE(cli.run({"eval", "--resume", "moved/a.isoprobe", "--baseline", "other.isoprobe"}).code, 2);
        for (int again = 0; again < 2; ++again)
            CHECK_TEXT(checks_in(cli.json({"eval", "--resume", "moved/a.isoprobe"})),
                       "pass_rate us held; baseline us broken");

        std::filesystem::rename(cli.path("moved/base.isoprobe"), cli.path("base.isoprobe"));
        std::filesystem::copy(cli.path("other.isoprobe"), cli.path("moved/base.isoprobe"));
        CHECK_TEXT(checks_in(cli.json({"eval", "--resume", "moved/a.isoprobe"})),
                   "pass_rate us held; baseline us not-made");
        QCOMPARE(cli.run({"eval", "--resume", "moved/a.isoprobe", "--baseline", "base.isoprobe"}).code, 1);
        QCOMPARE(cli.run({"verify", "moved/a.isoprobe"}).code, 0);
        CHECK_CONTAINS(cli.run({"eval", "--resume", "other.isoprobe", "--baseline", "other.isoprobe"}).err,
                       "its own baseline");
    }

    void merging_keeps_the_baseline_of_a_part() {
        Program cli;
        write_echo_suite(cli, good_.route("us"), 10, "rollouts: 3");
        cli.run({"eval", "--out", "base.isoprobe"});
        write_echo_suite(cli, bad_.route("us"), 10, "rollouts: 3");
        cli.run({"eval", "--baseline", "base.isoprobe", "--out", "1.isoprobe"});
        cli.run({"eval", "--out", "2.isoprobe"});
        CHECK_TEXT(checks_in(cli.json({"merge", "1.isoprobe", "2.isoprobe", "--out", "all/m.isoprobe"})),
                   "baseline us broken");
    }

    void a_baseline_must_cover_nine_cases_in_ten_and_every_main_route() {
        Program cli;
        write_echo_suite(cli, good_.route("us") + "," + good_.route("eu"), 18, "rollouts: 2");
        cli.run({"eval", "--out", "base.isoprobe"});
        const auto against = [&](const std::string& second, int cases) {
            write_echo_suite(cli, good_.route("us") + "," + good_.route("eu") + second, cases, "rollouts: 2");
            std::filesystem::remove(cli.path("new.isoprobe"));
            const int code =
                cli.run({"eval", "--eval-fallbacks", "--baseline", "base.isoprobe", "--out", "new.isoprobe"})
                    .code;
            return code == cli.run({"compare", "base.isoprobe", "new.isoprobe"}).code ? code : -1;
        };
        QCOMPARE(against("", 20), 0);
        QCOMPARE(against("", 21), 3);
        CHECK_CONTAINS(cli.json({"report", "new.isoprobe"})["gate"]["reasons"][0], "only 18 of 21 cases");
        QCOMPARE(against("," + bad_.route("ap"), 18), 3);
        CHECK_TEXT(checks_in(cli.json({"report", "new.isoprobe"})),
                   "baseline us held; baseline eu held; baseline ap not-made");
        QCOMPARE(against("," + good_.route("spare", "fallback: true"), 18), 0);
    }

    void kinder_scoring_hides_no_regression() {
        Program cli;
        const MockProvider wordy(
            [](const MockRequest& request) { return chat_reply(request.prompt + " or not"); });
        write_echo_suite(cli, good_.route("us"), 10, "rollouts: 2");
        cli.run({"eval", "--out", "base.isoprobe"});
        for (const std::string kinder : {"scorer: contains", "extract: 'c[0-9]+'"}) {
            write_echo_suite(cli, wordy.route("us"), 10, "rollouts: 2, " + kinder);
            CHECK_CONTAINS(cli.json({"eval", "--baseline", "base.isoprobe"})["gate"]["reasons"][0],
                           "different scorers or extract rules");
        }
    }

    void a_baseline_test_that_could_not_fail_does_not_hold() {
        Program cli;
        write_echo_suite(cli, good_.route("us"), 10, "rollouts: 2");
        cli.run({"eval", "--out", "base.isoprobe"});
        write_echo_suite(cli, bad_.route("us"), 10, "rollouts: 1");
        QCOMPARE(cli.run({"eval", "--baseline", "base.isoprobe", "--limit", "4"}).code, 3);
        QCOMPARE(cli.run({"eval", "--baseline", "base.isoprobe", "--limit", "5"}).code, 1);
    }

    void a_scorer_that_anything_would_pass_is_refused_or_put_right() {
        Program cli;
        const auto score_with = [&](const std::string& scorer) {
            const std::string suite =
                write_echo_suite(cli, bad_.route("us"), 1, "pass_rate: 1, scorer: " + scorer);
            cli.write("isoprobe.yml", replace_all(read_file(suite), "expected: text,", ""));
            cli.write("cases.csv", "text,label\na,wrong\nb,\n");
            return cli.run({"eval"});
        };
        CHECK_CONTAINS(score_with("{type: contains, value: '{{label}}'}").err,
                       "cases.csv:3: the scorer's value is empty");
        const MockProvider number([](const MockRequest&) { return chat_reply("42"); });
        write_echo_suite(cli, number.route("us"), 1,
                         "pass_rate: 1, scorer: {type: json-schema, schema: {name: x, strict: true, schema: "
                         "{type: object}}}");
        QCOMPARE(cli.run({"eval"}).code, 1);
        cli.write("log.csv", "case,route,output,expected\n1,us,a,a\n1,EU,b,a\n");
        CHECK_CONTAINS(cli.run({"import", "log.csv", "--where", "route=us", "--where", "route=eu", "--out",
                                "log.isoprobe"})
                           .err,
                       "route=eu");
    }

    void scoring_by_a_suite_that_has_grown_says_what_the_run_lacks() {
        Program cli;
        write_echo_suite(cli, good_.route("us"), 3, "pass_rate: 0.9");
        cli.run({"eval", "--out", "a.isoprobe"});
        write_echo_suite(cli, good_.route("us"), 6, "pass_rate: 0.9");
        CHECK_CONTAINS(cli.run({"score", "a.isoprobe", "isoprobe.yml"}).out, "Gate passed on 3 of 6 cases");
        write_echo_suite(cli, good_.route("us") + "," + bad_.route("eu"), 3, "pass_rate: 0.9");
        CHECK_CONTAINS(cli.run({"score", "a.isoprobe", "isoprobe.yml"}).err, "which the run did not ask");
    }

    void resuming_asks_again_for_replayed_replies_and_scores_all_by_one_rule() {
        Program cli;
        std::atomic<bool> caches = true;
        const MockProvider provider([&](const MockRequest& request) {
            return ended_reply(request.prompt, "stop",
                               request.prompt + "-" + std::to_string(caches ? 0 : request.repeat));
        });
        write_echo_suite(cli, provider.route("us"), 4, "rollouts: 3, pass_rate: 1");
        QCOMPARE(cli.run({"eval", "--out", "a.isoprobe"}).code, 3);
        sqlite::Database(cli.path("a.isoprobe")).execute("DROP TABLE receipts; UPDATE scores SET score = 0");
        caches = false;
        for (int again = 0; again < 2; ++again) QCOMPARE(cli.run({"eval", "--resume", "a.isoprobe"}).code, 0);
        QCOMPARE(provider.requests(), 12 + 8);
    }

    void a_call_in_the_older_form_is_compared() {
        Program cli;
        const MockProvider provider([](const MockRequest& request) {
            Json body = Json::parse(chat_reply("One moment.").body);
            body["choices"][0]["message"]["function_call"] = {
                {"name", request.repeat % 2 == 0 ? "renew" : "close"}, {"arguments", "{}"}};
            return HttpResponse{200, {}, dump(body)};
        });
        write_echo_suite(cli, provider.route("us"), 1, "rollouts: 2", "determinism: {required: true}");
        QCOMPARE(cli.run({"eval"}).code, 1);
    }

    void a_key_in_the_place_of_its_variable_is_not_printed() {
        Program cli;
        write_echo_suite(cli, good_.route("us", "key_env: gsk_madeUp81Lm0pXv7Tt3RrYy55Ww9Aa"), 1, "");
        const Result result = cli.run({"eval"});
        QVERIFY(result.code == 2 && result.err.find("madeUp") == std::string::npos);
    }

    void an_empty_value_is_not_a_flag_left_out() {
        Program cli;
        write_echo_suite(cli, bad_.route("us"), 2, "rollouts: 2");
        for (const QStringList& command : {QStringList{"eval", "--baseline", ""},
                                           {"eval", "--resume", ""},
                                           {"merge", "a", "b", "--out", "c", "--baseline", ""},
                                           {"watch", "--once", "--webhook", ""},
                                           {"calibrate", "a", "--write", ""}}) {
            const Result result = cli.run(command);
            QCOMPARE(result.code, 2);
            CHECK_CONTAINS(result.err, "the value is empty");
        }
    }

    void a_blank_gate_is_refused() {
        Program cli;
        for (const char* keys : {"pass_rate: ", "pass_rate: {}", "pass_rate: {us: }", "case_floor: ~",
                                 "pass_hat: ", "threshold: "}) {
            write_echo_suite(cli, bad_.route("us"), 2, keys);
            CHECK_CONTAINS(cli.run({"eval"}).err, "has no value");
        }
        for (const char* keys : {"determinism:", "determinism: {required: }"}) {
            write_echo_suite(cli, bad_.route("us"), 2, "", keys);
            CHECK_CONTAINS(cli.run({"eval"}).err, "has no value");
        }
    }

    void a_route_that_a_gate_leaves_out_or_a_run_does_not_ask_is_not_passed() {
        Program cli;
        write_echo_suite(cli, good_.route("us") + "," + bad_.route("eu"), 2, "pass_rate: {us: 0.9}");
        CHECK_TEXT(checks_in(cli.json({"eval"})), "pass_rate us held; pass_rate eu not-made");

        const std::string routes = good_.route("us") + "," + bad_.route("spare", "fallback: true");
        write_echo_suite(cli, routes, 2, "pass_rate: 0.9");
        QCOMPARE(cli.run({"eval"}).code, 0);
        write_echo_suite(cli, routes, 2, "pass_rate: {default: 0.9, spare: 0.5}");
        const Result junit = cli.run({"eval", "--format", "junit"});
        QCOMPARE(junit.code, 3);
        CHECK_CONTAINS(junit.out, "errors=\"1\"");
        CHECK_CONTAINS(junit.err, "cannot pass without --eval-fallbacks");
        write_echo_suite(cli, routes, 2, "", "determinism: {required: true}");
        CHECK_TEXT(checks_in(cli.json({"eval"})), "determinism us held; determinism spare not-made");
    }

    void the_only_shard_is_the_whole_run() {
        Program cli;
        write_echo_suite(cli, bad_.route("us"), 2, "pass_rate: 0.9");
        QCOMPARE(cli.run({"eval", "--shard", "1/1", "--out", "1.isoprobe"}).code, 1);
        QCOMPARE(cli.run({"merge", "1.isoprobe", "--out", "m.isoprobe"}).code, 1);
    }

    void a_run_that_a_cap_cut_never_passes() {
        Program cli;
        for (const char* gate : {"pass_rate: 0.5", ""}) {
            write_echo_suite(cli, good_.route("us"), 10, gate);
            const Result result = cli.run({"eval", "--max-requests", "99"});
            QCOMPARE(result.code, 3);
            CHECK_CONTAINS(result.out, "us was cut short by --max-requests");
        }
    }

    void every_format_says_what_the_verdict_does_not_cover() {
        Program cli;
        write_echo_suite(cli, good_.route("us"), 40, "rollouts: 2, pass_rate: 0.9");
        QCOMPARE(cli.run({"eval", "--limit", "3", "--out", "few.isoprobe"}).code, 0);
        write_echo_suite(cli, good_.route("us"), 4, "rollouts: 2");
        QCOMPARE(cli.run({"eval", "--out", "free.isoprobe"}).code, 0);
        for (const char* format : {"text", "json", "csv", "markdown", "junit", "variance"}) {
            CHECK_CONTAINS(
                replace_all(cli.run({"report", "few.isoprobe", "--format", format}).out, " the ", " "),
                "3 of 40 cases");
            CHECK_CONTAINS(cli.run({"report", "free.isoprobe", "--format", format}).out, "not gated");
        }
        CHECK_CONTAINS(cli.run({"report", "free.isoprobe", "--format", "junit"}).out,
                       "<skipped message=\"not gated\"/>");
    }

    void a_stored_check_that_this_release_does_not_know_is_not_made() {
        Program cli;
        write_echo_suite(cli, good_.route("us"), 2, "pass_rate: 0.9");
        cli.run({"eval", "--out", "a.isoprobe"});
        sqlite::Database(cli.path("a.isoprobe"))
            .execute("UPDATE events SET detail = replace(detail, 'pass_rate', 'latency')");
        CHECK_TEXT(checks_in(cli.json({"report", "a.isoprobe"})), "latency us not-made");
    }

    void writing_a_budget_shows_the_old_gate() {
        Program cli;
        const MockProvider provider([](const MockRequest& request) {
            return request.prompt < "c4" ? echo(request) : wrong(request);
        });
        write_echo_suite(cli, provider.route("us"), 6, "pass_rate: 0.95");
        QCOMPARE(cli.run({"eval", "--out", "a.isoprobe"}).code, 1);
        const Result result = cli.run({"calibrate", "a.isoprobe", "--write", "isoprobe.yml"});
        CHECK_CONTAINS(result.err, "cases: the gate was LOWERED from 0.95 to 0.48.");
        CHECK_CONTAINS(result.err, "this run failed its gate");
    }

    void a_failing_judge_loses_no_score() {
        Program cli;
        std::atomic<bool> down = false;
        const MockProvider judge([&](const MockRequest&) {
            return down ? HttpResponse{401, {}, "no"} : chat_reply("PASS");
        });
        write_echo_suite(cli, good_.route("us"), 5,
                         "rollouts: 2, pass_rate: 0.9, scorer: {type: judge, rubric: r, route: {url: '" +
                             judge.url() + "', model: j}}");
        QVERIFY(cli.json({"eval", "--out", "a.isoprobe"})["scored_again"] == false);
        down = true;
        const std::string before = read_file(cli.path("a.isoprobe"));
        const Result failed = cli.run({"score", "a.isoprobe", "isoprobe.yml"});
        QCOMPARE(failed.code, 3);
        CHECK_CONTAINS(failed.err, "keeps its old scores");
        QVERIFY(read_file(cli.path("a.isoprobe")) == before);

        const int asked = judge.requests();
        QCOMPARE(cli.run({"eval", "--resume", "a.isoprobe"}).code, 0);
        QCOMPARE(judge.requests(), asked);
        cli.write("plain.yml", replace_all(read_file(write_echo_suite(cli, good_.route("us"), 5, "")),
                                           "expected: text,", ""));
        CHECK_CONTAINS(cli.run({"score", "a.isoprobe", "plain.yml"}).err, "would lose its scores");
    }

    void no_kind_of_not_scorer_passes_a_reply_that_is_no_answer() {
        Program cli;
        const MockProvider judge([](const MockRequest&) { return chat_reply("FAIL"); });
        const MockProvider provider([](const MockRequest& request) {
            const std::array endings{"stop", "length", "content_filter", "refusal", "stop"};
            return ended_reply(request.repeat % 5 == 4 ? "<think>hm</think> " : "fine",
                               endings.at(request.repeat % 5));
        });
        for (const std::string& scorer :
             {std::string("not-contains"), std::string("{type: not-command, command: [echo, '0']}"),
              "{type: not-judge, rubric: r, route: {url: '" + judge.url() + "', model: j}}"}) {
            write_echo_suite(cli, provider.route("us"), 2, "rollouts: 5, scorer: " + scorer);
            const auto mean = [&](const QStringList& command) {
                return cli.json(command)["routes"][0]["pass_rate"]["mean"].get<double>();
            };
            for (const char* name : {"1.isoprobe", "2.isoprobe", "m.isoprobe"})
                std::filesystem::remove(cli.path(name));
            for (const char* name : {"1.isoprobe", "2.isoprobe"})
                QCOMPARE(mean({"eval", "--allow-launch", "--out", name}), 0.2);
            QCOMPARE(mean({"score", "1.isoprobe", "isoprobe.yml", "--allow-launch"}), 0.2);
            QCOMPARE(mean({"merge", "1.isoprobe", "2.isoprobe", "--out", "m.isoprobe"}), 0.2);
            QVERIFY(cli.json({"report", "m.isoprobe"})["scored_again"] == true);
        }
    }

    void thinking_is_neither_scored_nor_compared() {
        Program cli;
        const MockProvider provider([](const MockRequest& request) {
            return chat_reply("Is it " + request.prompt + "? Try " + std::to_string(request.repeat) +
                              ".\n</think>\n\nno");
        });
        write_echo_suite(cli, provider.route("us"), 3, "scorer: contains, pass_rate: 0.5");
        const Json route = cli.json({"eval"})["routes"][0];
        QVERIFY(route["pass_rate"]["mean"] == 0 && route["stability"] == "stable");
        cli.write(
            "log.csv",
            "case,output,expected,finish_reason\n1,<think>yes</think>no,yes,stop\n2,maybe,yes,MAX_TOKENS\n");
        const auto imported = [&](const QString& scorer) {
            return cli.json(
                {"import", "log.csv", "--scorer", scorer, "--out", scorer})["routes"][0]["pass_rate"]["mean"];
        };
        QVERIFY(imported("contains") == 0 && imported("not-contains") == 0.5);
    }
};

ISOPROBE_TEST(ChecksTest)
#include "checks_test.moc"
