#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/store/sqlite.h"
#include "tests/cli/program.h"
#include "tests/support/mock_provider.h"
#include "tests/support/raw_server.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class SecretsTest : public QObject {
    Q_OBJECT
    std::unique_ptr<Program> cli_;
    const std::string key_ = "Zq81Lm0pXv7Tt3RrYy55Ww9Aa";
    const QStringList begin_{"eval", "--out", "r.isoprobe"};
    const QStringList resume_{"eval", "--resume", "r.isoprobe"};

    static RawReply echo_prompt(const ReceivedRequest& request) {
        return http_reply(chat_reply(request.prompt()));
    }

    static std::string route_to(const RawServer& server, const std::string& query, const std::string& more) {
        return "{name: a, model: m, url: '" + server.origin() + "/v1" + query + "', " + more + "}";
    }

    std::string said_by(const QStringList& arguments) {
        const Result result = cli_->run(arguments);
        return result.out + result.err;
    }

private slots:
    void init() { cli_ = std::make_unique<Program>(); }

    void a_value_under_any_name_is_neither_stored_nor_printed() {
        const RawServer telltale([](const ReceivedRequest& request) {
            const std::string seen = request.line + " " + header(request.headers, "x-gate");
            HttpResponse reply =
                request.prompt() == "c1" ? HttpResponse{400, {}, "refused " + seen} : chat_reply("fine");
            if (request.prompt() == "c2") reply.body.insert(1, "\"debug\":" + dump(Json(seen)) + ",");
            reply.headers = {{"x-seen", seen}, {"x-refresh-token", "issued-by-the-server"}};
            return http_reply(reply);
        });
        for (const std::string& secret : {key_, std::string("opensesame")}) {
            for (const std::string& route : {route_to(telltale, "", "headers: {X-Gate: " + secret + "}"),
                                             route_to(telltale, "?api-version=2026-01-01&code=" + secret, ""),
                                             route_to(telltale, "?" + secret, "")}) {
                init();
                write_echo_suite(*cli_, route, 3, "rollouts: 2");
                std::string all;
                for (const QStringList& command :
                     {begin_, {"eval", "--dry-run"}, {"doctor"}, {"repro", "r.isoprobe", "2"}})
                    all += said_by(command);
                all += read_file(cli_->path("r.isoprobe"));
                CHECK_CONTAINS(all, "refused POST");
                CHECK_CONTAINS(all, "${ISOPROBE_HIDDEN_A_");
                QVERIFY2(all.find(secret) == std::string::npos, route.c_str());
                QVERIFY(all.find("issued-by-the-server") == std::string::npos);
            }
        }
    }

    void a_reply_loses_an_echoed_key_and_keeps_every_word_of_its_own() {
        const RawServer server([](const ReceivedRequest& request) {
            return http_reply(chat_reply("production application/json " + header(request.headers, "x-gate")));
        });
        write_echo_suite(
            *cli_,
            server.route("a",
                         "headers: {X-Stage: production, X-Wants: application/json, X-Gate: " + key_ + "}"),
            1, "rollouts: 2");
        cli_->run(begin_);
        CHECK_CONTAINS(said_by({"report", "r.isoprobe", "--find", "production"}),
                       "production application/json [key]");
        QVERIFY(read_file(cli_->path("r.isoprobe")).find(key_) == std::string::npos);
    }

    void a_judge_and_a_launch_keep_their_keys_too() {
        const RawServer server(echo_prompt);
        const RawServer judge([](const ReceivedRequest& request) {
            return http_reply(chat_reply(header(request.headers, "x-gate") + "\nPASS"));
        });
        write_echo_suite(*cli_, server.route("a"), 1,
                         "rollouts: 1, scorer: {type: judge, rubric: r, route: {model: m, url: '" +
                             judge.origin() + "/v1', headers: {X-Gate: " + key_ + "}}}");
        cli_->run(begin_);
        QCOMPARE(judge.requests(), 3);
        QVERIFY(read_file(cli_->path("r.isoprobe")).find(key_) == std::string::npos);

        write_echo_suite(*cli_,
                         replace_all("{name: a, api: vllm, model: m, launch: {env: {GATE: @, MODE: steady}, "
                                     "args: [--gate, @, --pass=@, 'run --x @']}}",
                                     "@", key_),
                         1, "");
        const std::string shown = said_by({"eval", "--dry-run"}) + said_by({"eval"});
        CHECK_CONTAINS(shown, "MODE=steady");
        QVERIFY2(shown.find(key_) == std::string::npos, shown.c_str());
    }

    void a_scorers_command_keeps_its_key_and_its_run_still_calibrates() {
        const RawServer server(echo_prompt);
        write_echo_suite(
            *cli_, server.route("a"), 1,
            "rollouts: 10, scorer: {type: command, command: [sh, -c, echo 1, --api-key, " + key_ + "]}");
        const std::string shown =
            said_by({"eval"}) + said_by({"eval", "--allow-launch", "--out", "r.isoprobe"});
        QVERIFY((shown + read_file(cli_->path("r.isoprobe"))).find(key_) == std::string::npos);
        QCOMPARE(cli_->run({"calibrate", "r.isoprobe", "--write", "isoprobe.yml"}).code, 0);
        QCOMPARE(cli_->run({"eval", "--allow-launch"}).code, 0);
    }
    void a_launch_gets_its_variables_on_no_command_line() {
        // The shell that watches over the engine is its child, and has the command line that both began with.
        cli_->write("engine.sh",
                    "echo $GATE > got; read -r guard < /proc/$$/task/$$/children; cat /proc/$guard/cmdline > "
                    "seen; exit 1");
        const std::string closed = RawServer(echo_prompt).origin();
        write_echo_suite(*cli_,
                         "{name: a, model: m, url: '" + closed +
                             "', launch: {command: [sh, engine.sh], env: {GATE: " + key_ + "}}}",
                         1, "");
        CHECK_CONTAINS(cli_->run({"eval", "--allow-launch"}).err, "did not start");
        CHECK_TEXT(read_file(cli_->path("got")), key_ + "\n");
        const std::string seen = read_file(cli_->path("seen"));
        if (seen.empty()) SKIP_TEST("this kernel does not list a process's children");
        CHECK_CONTAINS(seen, "engine.sh");
        QVERIFY(seen.find(key_) == std::string::npos);
    }

    void a_changed_routing_header_is_noticed_and_a_rotated_key_is_not() {
        const RawServer server(echo_prompt);
        const auto write_suite = [&](const std::string& pool, const std::string& key) {
            write_echo_suite(*cli_,
                             server.route("a", "headers: {X-Pool: " + pool + ", X-AuthToken: " + key + "}") +
                                 "," + server.route("b"),
                             2, "rollouts: 2",
                             "determinism: {required: true, min_cases: 2, min_rollouts: 2}");
        };
        write_suite("blue", key_);
        QCOMPARE(cli_->run(begin_).code, 0);
        cli_->run({"eval", "--shard", "1/2", "--out", "1.isoprobe"});
        write_suite("blue", "rotated-" + key_);
        QCOMPARE(cli_->run(resume_).code, 0);
        QCOMPARE(cli_->run({"guard"}).code, 0);
        cli_->run({"eval", "--shard", "2/2", "--out", "2.isoprobe"});
        QCOMPARE(cli_->run({"merge", "1.isoprobe", "2.isoprobe", "--out", "m.isoprobe"}).code, 0);

        write_suite("green", key_);
        CHECK_CONTAINS(cli_->run(resume_).err, "headers/X-Pool was");
        QCOMPARE(cli_->run({"guard"}).code, 1);
        cli_->run({"eval", "--shard", "2/2", "--out", "3.isoprobe"});
        CHECK_CONTAINS(cli_->run({"merge", "1.isoprobe", "3.isoprobe", "--out", "n.isoprobe"}).err,
                       "headers/X-Pool was");
    }

    void a_run_that_stored_a_header_in_the_clear_resumes_and_does_not_show_it() {
        const RawServer server(echo_prompt);
        write_echo_suite(*cli_, server.route("a", "headers: {X-Gate: " + key_ + "}"), 3, "rollouts: 2");
        QCOMPARE(cli_->run(begin_ + QStringList{"--max-requests", "4"}).code, 3);
        sqlite::Database(cli_->path("r.isoprobe"))
            .prepare(
                "UPDATE meta SET value = json_set(value, '$.routes[0].headers.X-Gate', ?) WHERE key = "
                "'suite'")
            .run(key_);
        sqlite::Database(cli_->path("r.isoprobe"))
            .execute("DROP TABLE receipts");  // they would show the edit
        QCOMPARE(cli_->json(resume_)["routes"][0]["ok"].get<int>(), 6);
        const std::string script = said_by({"repro", "r.isoprobe", "1"});
        CHECK_CONTAINS(script, "x-gate: ");
        QVERIFY(script.find(key_) == std::string::npos);
    }

    void sending_again_takes_hidden_values_from_the_suite_or_the_environment() {
        const RawServer server([](const ReceivedRequest& request) {
            return header(request.headers, "x-pool") == "blue" ? echo_prompt(request)
                                                               : http_reply({404, {}, ""});
        });
        const std::string suite =
            write_echo_suite(*cli_, server.route("a", "headers: {X-Pool: blue}"), 1, "rollouts: 2");
        cli_->run(begin_);
        const QStringList send{"repro", "r.isoprobe", "1", "--send"};
        QCOMPARE(cli_->run(send).code, 0);
        QVERIFY(QFile::remove(suite.c_str()));
        const int sent = server.requests();
        CHECK_CONTAINS(cli_->run(send).err, "Export ISOPROBE_HIDDEN_A_X_POOL");
        QCOMPARE(server.requests(), sent);
        qputenv("ISOPROBE_HIDDEN_A_X_POOL", "blue");
        QCOMPARE(cli_->run(send).code, 0);
        qunsetenv("ISOPROBE_HIDDEN_A_X_POOL");
    }

    void an_import_leaves_out_the_keys_in_a_log() {
        cli_->write("log.jsonl",
                    dump(Json{{"case", "1"},
                              {"output", "a"},
                              {"api_key", key_},
                              {"token", "kept-as-data"},
                              {"request", {{"headers", {{"Authorization", "Bearer " + key_}}}}}}));
        cli_->run({"import", "log.jsonl", "--out", "r.isoprobe"});
        const std::string stored = read_file(cli_->path("r.isoprobe"));
        CHECK_CONTAINS(stored, "kept-as-data");
        QVERIFY(stored.find(key_) == std::string::npos);
    }
};

ISOPROBE_TEST(SecretsTest)
#include "secrets_test.moc"
