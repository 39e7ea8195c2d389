#include <fmt/format.h>

#include <csignal>
#include <filesystem>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "tests/cli/program.h"
#include "tests/support/mock_provider.h"
#include "tests/support/raw_server.h"
#include "tests/support/tiny_model.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class SetupTest : public QObject {
    Q_OBJECT
    std::unique_ptr<Program> cli_;

    /// Our own runner stands in for an engine, started by a script that also starts a helper.
    std::string launching(const std::string& origin, const std::string& more = "") const {
        write_tiny_model(cli_->path("tiny"));
        cli_->write("engine.sh", "sleep 600 & echo $! > helper.pid; echo $$ $MODE > engine.pid; exec \"$@\"");
        return fmt::format(
            "{{name: a, url: '{}/v1', model: tiny, launch: {{env: {{MODE: steady}}, command: [sh, engine.sh, "
            "'{}', --model, '{{model}}', --device, cpu, --port, '{{port}}'], {}}}}}",
            origin, program_path("isoprobe-serve"), more);
    }

    bool is_running(const std::string& pid_file) const {
        QFile status(QString("/proc/%1/stat").arg(std::stoi(read_file(cli_->path(pid_file)))));
        return status.open(QIODevice::ReadOnly) && !status.readAll().contains(") Z ");
    }

    static std::string free_origin() {
        return RawServer([](const ReceivedRequest&) { return RawReply{}; }).origin();
    }

private slots:
    void init() { cli_ = std::make_unique<Program>(); }

    void a_starter_suite_passes_the_doctor_and_runs() {
        const MockProvider provider([](const MockRequest& request) {
            const auto words = split(request.prompt, ' ');
            return chat_reply(words[0] == "What" ? std::to_string(std::stoi(std::string(words[2])) *
                                                                  std::stoi(std::string(words[4])))
                                                 : "canary");
        });
        CHECK_CONTAINS(cli_->run({"init", "vllm", "--url", QString::fromStdString(provider.url())}).out,
                       "isoprobe doctor");
        QCOMPARE(cli_->json({"eval", "--dry-run"})["routes"][0]["requests"].get<int>(), 150);
        QVERIFY(provider.requests() == 0 && !std::filesystem::exists(cli_->path(".isoprobe")));
        CHECK_CONTAINS(cli_->run({"doctor"}).out, "ok      vllm: \"6\"");
        QCOMPARE(provider.requests(), 1);
        QCOMPARE(cli_->json({"eval"})["routes"][0]["pass_rate"]["mean"].get<double>(), 1);
    }

    void the_doctor_names_each_routes_fault() {
        const MockProvider fine(echo), locked([](const MockRequest&) { return HttpResponse{401, {}, "no"}; });
        write_echo_suite(*cli_,
                         join({fine.route("unset", "key_env: NOT_SET_ANYWHERE"), locked.route("locked"),
                               fine.route("fine", "fallback: true, sampling: {logprobs: 1}")}),
                         3, "");
        QCOMPARE(cli_->run({"doctor"}).code, 1);
        const Json routes = cli_->json({"doctor"})["routes"];
        CHECK_CONTAINS(routes[0]["problem"], "NOT_SET_ANYWHERE");
        CHECK_CONTAINS(routes[1]["problem"], "HTTP 401");
        CHECK_CONTAINS(routes[2]["warnings"][0], "gave no logprobs");
    }

    void with_no_terminal_a_key_goes_to_an_unknown_host_only_once_it_is_allowed() {
        // The variable is not set, so nothing can be sent.
        for (const std::string api : {"openai", "gemini"}) {
            write_echo_suite(*cli_,
                             "{name: a, api: " + api +
                                 ", model: m, url: 'https://gateway.invalid', key_env: NOT_SET_ANYWHERE}",
                             1, "");
            const Result refused = cli_->run({"eval"});
            QCOMPARE(refused.code, 2);
            CHECK_CONTAINS(refused.err, "pass --allow-host gateway.invalid");
            CHECK_CONTAINS(cli_->run({"doctor"}).out, "--allow-host");
            CHECK_CONTAINS(cli_->run({"eval", "--allow-host", "gateway.invalid"}).err, "which is not set");
        }
    }

    void an_engine_is_started_asked_and_stopped() {
        write_echo_suite(*cli_, launching(free_origin()), 2, "rollouts: 2");
        QCOMPARE(cli_->run({"eval"}).code, 2);
        QVERIFY(!std::filesystem::exists(cli_->path("engine.pid")));
        QCOMPARE(cli_->json({"eval", "--allow-launch"})["routes"][0]["ok"].get<int>(), 4);
        CHECK_CONTAINS(read_file(cli_->path("engine.pid")), "steady");
        QTRY_VERIFY_WITH_TIMEOUT(!is_running("engine.pid") && !is_running("helper.pid"), 60'000);
    }

    void an_engine_does_not_outlive_a_killed_run() {
        write_echo_suite(*cli_, launching(free_origin()), 100, "rollouts: 10000");
        cli_->start({"eval", "--allow-launch", "--out", "r.isoprobe"});
        QTRY_VERIFY_WITH_TIMEOUT(std::filesystem::exists(cli_->path("r.isoprobe")), 60'000);
        QVERIFY(is_running("engine.pid") && is_running("helper.pid"));
        cli_->process->kill();
        cli_->finish();
        QTRY_VERIFY_WITH_TIMEOUT(!is_running("engine.pid") && !is_running("helper.pid"), 30'000);
    }

    void a_launch_that_cannot_work_says_why() {
        const auto refusal = [&](const std::string& route) {
            write_echo_suite(*cli_, route, 1, "");
            const Result result = cli_->run({"eval", "--allow-launch"});
            return result.code == 2 ? result.err : "it ran";
        };
        const RawServer stranger([](const ReceivedRequest&) { return http_reply({200, {}, ""}); });
        CHECK_CONTAINS(refusal(launching(stranger.origin())), "something listens there already");
        CHECK_CONTAINS(refusal(launching(free_origin(), "health: /nowhere, timeout: 0.5")),
                       "not healthy at /nowhere within 0.5 s");
        CHECK_CONTAINS(refusal(replace_all(launching(free_origin()), "[sh,", "[no-such-engine,")),
                       "exited with 127");
    }
};

ISOPROBE_TEST(SetupTest)
#include "setup_test.moc"
