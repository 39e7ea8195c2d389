#include <csignal>
#include <filesystem>
#include <fstream>

#include "engine/base/json.h"
#include "engine/store/run_reader.h"
#include "tests/cli/program.h"
#include "tests/support/mock_provider.h"
#include "tests/support/tiny_model.h"

using namespace isoprobe;
using namespace isoprobe::testing;

namespace {

struct ProcessState {
    char state = 0;  // 0 if it is gone
    long long parent = 0;
};

ProcessState state_of(long long pid) {
    std::ifstream stat("/proc/" + std::to_string(pid) + "/stat");
    ProcessState found;
    stat.ignore(512, ')') >> found.state >> found.parent;
    return found;
}

std::vector<long long> children_of(long long parent) {
    std::vector<long long> children;
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
        const long long pid = std::atoll(entry.path().filename().c_str());
        if (pid > 0 && state_of(pid).parent == parent) children.push_back(pid);
    }
    return children;
}

}  // namespace

class CommandsTest : public QObject {
    Q_OBJECT
    std::unique_ptr<Program> cli_;

    bool has_a_reply() const {
        bool found = false;
        input_error_of([&] { found = RunReader(cli_->path("r.isoprobe")).run().grids[0][0].at(0, 0).ok(); });
        return found;
    }

    /// Starts a run of minutes whose first route is local.
    void start_long_run(const std::string& more_routes = "") {
        write_tiny_model(cli_->path("tiny"));
        write_echo_suite(*cli_,
                         "{name: local, concurrency: 1, sampling: {max_tokens: 900}, local: {model: tiny, "
                         "device: cpu, threads: 1}}," +
                             more_routes,
                         5, "rollouts: 400");
        cli_->start({"eval", "--json", "--out", "r.isoprobe"});
        QTRY_VERIFY_WITH_TIMEOUT(has_a_reply(), 60'000);
    }

private slots:
    void init() { cli_ = std::make_unique<Program>(); }

    void the_exit_code_is_the_verdict() {
        const MockProvider provider([](const MockRequest& request) {
            return request.prompt == "c1" ? chat_reply("no") : echo(request);
        });
        write_echo_suite(*cli_, provider.route("us"), 10, "rollouts: 2");
        QCOMPARE(cli_->run({"eval"}).code, 0);
        QCOMPARE(cli_->run({"eval", "--pass-rate", "0.9"}).code, 0);
        QCOMPARE(cli_->run({"eval", "--pass-rate", "0.91", "--out", "failed.isoprobe"}).code, 1);
        QCOMPARE(cli_->run({"report", "failed.isoprobe"}).code, 1);
        QCOMPARE(std::distance(std::filesystem::directory_iterator(cli_->path(".isoprobe/runs")), {}), 2);
        write_echo_suite(*cli_, provider.route("us"), 10, "rollouts: 1", "determinism: {required: true}");
        QCOMPARE(cli_->run({"eval"}).code, 3);
    }

    void bad_usage_or_input_is_one_message_and_exit_2() {
        cli_->write("bad.yml", "function: f\nroutse: []\n");
        const Result bad_suite = cli_->run({"eval", "bad.yml"});
        CHECK_TEXT(bad_suite.err,
                   "error: bad.yml:2: unknown key \"routse\" in the suite. Write \"routes\" if that is what "
                   "you meant.\n");
        CHECK_TEXT(bad_suite.out, "");
        for (const QStringList& arguments : {QStringList{"eval", "bad.yml"},
                                             {"eval"},
                                             {},
                                             {"evaluate"},
                                             {"eval", "--pass-rate", "nan"},
                                             {"report", "bad.yml"}}) {
            QCOMPARE(cli_->run(arguments).code, 2);
        }
    }

    void the_json_has_the_promised_keys_and_a_stored_run_gives_the_same() {
        const MockProvider same(echo), other([](const MockRequest&request) {
            return chat_reply(request.prompt == "c2" ? "no" : request.prompt, "m-2025");
        });
        write_echo_suite(
            *cli_, same.route("us", "region: us-east-1") + "," + same.route("ap") + "," + other.route("eu"),
            4, "rollouts: 5, pass_rate: 0.9");
        const Result evaluated = cli_->run({"eval", "--json", "--out", "r.isoprobe"});
        CHECK_TEXT(cli_->run({"report", "r.isoprobe", "--format", "json"}).out, evaluated.out);
        const Json report = Json::parse(evaluated.out);
        const Json promised = Json::parse(R"({
            "/schema": 1, "/function": "f", "/version": null, "/eval": "cases", "/gate/verdict": "fail",
            "/gate/reasons": ["eu passed 15 of 20 replies, under its gate of 0.9"],
            "/routes/0/name": "us", "/routes/0/region": "us-east-1", "/routes/2/cases": 4, "/routes/2/rollouts": 5,
            "/routes/2/ok": 20, "/routes/2/errors": 0, "/routes/2/cached": 0,
            "/routes/2/served": {"model": {"m-2025": 20}, "fingerprint": {}, "region": {}},
            "/routes/2/pass_rate/mean": 0.75, "/routes/2/pass_rate/p10": 0.75, "/routes/2/pass_rate/p5": 0.75,
            "/routes/2/pass_rate/worst": 0.75, "/routes/2/pass_rate/per_rollout/4": 0.75, "/routes/0/pass_rate/interval/1": 1,
            "/routes/2/pass_hat/4": 0.75, "/routes/2/identical": {"bytes": 1, "json": 1, "answer": 1, "actions": null},
            "/routes/2/pairwise_agreement/answer": 1, "/routes/2/budget/pass_rate": 0.73, "/routes/2/budget/rollouts": 10,
            "/compatible": [["us", "ap"], ["eu"]], "/divergent": ["eu"], "/unknown": [], "/outliers": ["eu"],
            "/differs/0/routes": ["us", "eu"], "/differs/0/cases": ["2"],
            "/causes/0/cause": "model-version", "/causes/0/routes": ["eu"], "/causes/0/grade": "associated"})");
        for (const auto& [pointer, value] : promised.items())
            QVERIFY2(report.at(Json::json_pointer(pointer)) == value, pointer.c_str());
        CHECK_NEAR(report["differs"][0]["p"], 2.0 / 252, 0.003);
    }

    void a_models_text_cannot_steer_the_terminal() {
        const MockProvider provider([](const MockRequest& request) {
            return chat_reply("\x1b[2J" + std::to_string(request.repeat), "\x1b]0;x");
        });
        write_echo_suite(*cli_, provider.route("us"), 2, "rollouts: 2");
        const Result result = cli_->run({"eval"});
        CHECK_CONTAINS(result.out, "\\u001b[2J");
        QVERIFY((result.out + result.err).find('\x1b') == std::string::npos);
    }

    void a_crashed_runner_is_named_and_the_others_finish() {
        const MockProvider healthy(echo);
        start_long_run(healthy.route("fine"));
        kill(static_cast<pid_t>(children_of(cli_->process->processId()).at(0)), SIGKILL);
        const Result result = cli_->finish();
        QCOMPARE(result.code, 3);
        const Json report = Json::parse(result.out);
        CHECK_CONTAINS(report["routes"][0]["stopped"].get<std::string>(), "its runner crashed (Killed)");
        QCOMPARE(report["routes"][1]["ok"].get<int>(), 2000);
        // The reply that the crash cut short must not count as a second variant.
        QVERIFY(report["routes"][0].at("stability") != "varying");
    }

    void no_child_outlives_a_killed_parent_and_the_run_opens() {
        start_long_run("{name: second, local: {model: tiny, device: cpu}, sampling: {max_tokens: 900}}");
        const std::vector<long long> children = children_of(cli_->process->processId());
        QCOMPARE(children.size(), 2U);
        cli_->process->kill();
        cli_->finish();
        for (const long long child : children)
            QTRY_VERIFY_WITH_TIMEOUT(state_of(child).state == 0 || state_of(child).state == 'Z', 60'000);
        CHECK_CONTAINS(cli_->run({"report", "r.isoprobe"}).out, "has not finished");
        QVERIFY(has_a_reply() && !std::filesystem::exists(cli_->path("r.isoprobe-wal")));
    }

    void an_interrupt_reports_what_came() {
        start_long_run();
        kill(static_cast<pid_t>(cli_->process->processId()), SIGINT);
        const Result result = cli_->finish();
        QCOMPARE(result.code, 3);
        QVERIFY(Json::parse(result.out)["state"] == "cancelled");
    }
};

ISOPROBE_TEST(CommandsTest)
#include "commands_test.moc"
