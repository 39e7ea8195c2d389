#include <fmt/format.h>

#include "engine/analysis/causes/causes.h"
#include "engine/base/json.h"
#include "tests/cli/program.h"
#include "tests/diagnose/planted_server.h"
#include "tests/support/mock_provider.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class DiagnoseCommandTest : public QObject {
    Q_OBJECT

    static std::string route(const std::string& name, const std::string& url, const std::string& more = "") {
        return fmt::format("{{name: {}, url: '{}', model: m, {}}}", name, url, more);
    }

    static void write_suite(const Program& cli, const std::string& routes) {
        std::string rows = "text,label\n";
        for (int number = 1; number <= 60; ++number) rows += fmt::format("ticket {},right\n", number);
        cli.write("cases.csv", rows);
        cli.write(
            "isoprobe.yml",
            fmt::format("function: f\nprompt: '{{{{text}}}}'\nsampling: {{temperature: 0}}\nroutes: [{}]\n"
                        "evals: [{{dataset: cases.csv, expected: label, rollouts: 2, pass_rate: 0.99}}]\n",
                        routes));
    }

    static const Experiment& experiment(const Analysis& analysis, CauseKind cause) {
        return *experiment_on(analysis.evals[0], 0, cause);
    }

private slots:
    void states_its_budget_keeps_to_it_and_can_be_reported_again() {
        Program cli;
        const PlantedServer calm({}, 1);
        const PlantedServer busy({.logprobs = true, .under_load = 1, .fails = 0.02}, 2);
        write_suite(cli, route("us", calm.url()) + "," + route("eu", busy.url(), "fallback: true"));
        const Json plan = cli.json({"diagnose", "--dry-run", "--rounds", "30"});
        QCOMPARE(calm.requests() + busy.requests(), 0);

        const Result result = cli.run({"diagnose", "--rounds", "30", "--json", "--out", "d.isoprobe"});
        QCOMPARE(result.code, 0);
        CHECK_CONTAINS(result.err, fmt::format("at most {} requests", plan["budget"].get<int>()));
        const Json report = Json::parse(result.out);
        QCOMPARE(report["diagnosis"]["requests"].get<int>(), calm.requests() + busy.requests());
        QVERIFY(calm.requests() + busy.requests() <= plan["budget"]);
        QVERIFY(busy.most_at_once() <= plan["routes"][1]["at_once"]);
        QCOMPARE(report["causes"].size(), 1U);
        CHECK_CONTAINS(cli.run({"history", "d.isoprobe"}).err, "there is no run");
        CHECK_CONTAINS(cli.run({"eval", "--baseline", "d.isoprobe"}).err, "this is a diagnosis");
        const Json& cause = report["causes"][0];
        QVERIFY(cause["cause"] == "batch-load" && cause["grade"] == "shown" && cause["routes"] == Json{"eu"});
        QVERIFY(cause["arms"][0]["changed"] == 0 && cause["arms"][1]["changed"] > 10);
        QVERIFY(cause["fork"]["pieces"] == Json::array({"right", "other"}) &&
                cause["fork"]["reading"] == "near-tie");
        QVERIFY(report["gate"]["verdict"] == "none" && report["routes"][0]["pass_rate"]["mean"].is_null());

        const int sent = calm.requests();
        CHECK_TEXT(cli.run({"report", "d.isoprobe", "--json"}).out, result.out);
        const std::string text = cli.run({"report", "d.isoprobe"}).out;
        CHECK_CONTAINS(text, "eu: batch-load (shown)");
        CHECK_CONTAINS(text, "Nothing found on us");
        QCOMPARE(cli.run({"verify", "d.isoprobe"}).code, 0);
        QCOMPARE(calm.requests(), sent);
    }

    void a_failing_server_cannot_make_it_exceed_its_budget() {
        const PlantedServer failing({.fails = 0.7}, 1);
        const Analysis analysis = run_diagnosis(planted_suite({failing.url()}), {.cases = 3, .rounds = 20});
        QVERIFY(failing.requests() <= analysis.design.experiments->budget);
        CHECK_TEXT(causes_in(analysis), "");
        QCOMPARE(experiment(analysis, CauseKind::PromptCache).result, Experiment::Result::NotTested);
    }

    void takes_the_fragile_cases_of_an_earlier_run_and_stays_out_of_its_history() {
        Program cli;
        const PlantedServer first({}, 1);
        const PlantedServer second({.other_weights = true}, 2);
        write_suite(cli, route("us", first.url()) + "," + route("eu", second.url()));
        cli.run({"eval", "--out", ".isoprobe/runs/r.isoprobe"});
        const Json report = cli.json({"diagnose", "--from", ".isoprobe/runs/r.isoprobe", "--rounds", "8"});
        QVERIFY(report["routes"][0]["cases"] == 12 && report["varying_cases"].size() == 12);
        QVERIFY(report["causes"][0]["cause"] == "backend");
        CHECK_CONTAINS(report["run"].get<std::string>(), ".isoprobe/runs/diagnoses/");
        QCOMPARE(QString::fromStdString(cli.run({"history", "--json"}).out).count(".isoprobe\""), 1);
    }

    void spends_its_requests_on_the_routes_and_cases_that_changed() {
        Program cli;
        std::atomic<bool> changed = false;
        const auto noisy = [&](bool changes) {
            return [&changed, changes](const MockRequest& request) {
                const std::size_t at = request.prompt.find("ticket ");
                const int number = at == std::string::npos ? 0 : std::stoi(request.prompt.substr(at + 7));
                return chat_reply((number <= 20 && request.repeat % 2 == 0) ||
                                          (changes && changed && number > 55)
                                      ? "other"
                                      : "right");
            };
        };
        const MockProvider us(noisy(false)), ap(noisy(false)), eu(noisy(true));
        write_suite(cli, us.route("us") + "," + ap.route("ap") + "," + eu.route("eu"));
        cli.run({"eval", "--rollouts", "10", "--pass-rate", "0", "--out", "good.isoprobe"});
        changed = true;
        cli.run({"eval", "--rollouts", "10", "--pass-rate", "0", "--out", "bad.isoprobe"});
        const Json plan =
            cli.json({"diagnose", "--from", "bad.isoprobe", "--baseline", "good.isoprobe", "--dry-run"});
        QVERIFY(plan["evals"][0]["cases"] == Json({"56", "57", "58", "59", "60"}));
        QVERIFY(plan["routes"].size() == 2 && plan["routes"][0]["reference"] == true &&
                plan["routes"][0]["requests"] < 50 && plan["routes"][1]["name"] == "eu");
        const Json causes = cli.json(
            {"diagnose", "--from", "bad.isoprobe", "--baseline", "good.isoprobe", "--rounds", "8"})["causes"];
        QVERIFY(causes.size() == 1 && causes[0]["cause"] == "backend" && causes[0]["routes"] == Json{"eu"});
    }

    void a_refused_parameter_is_not_tested_and_no_finding() {
        const PlantedServer fixed({.refuses_temperature = true}, 1);
        const Analysis analysis =
            run_diagnosis(planted_suite({fixed.url()}, {}), {.cases = 10, .rounds = 20});
        QCOMPARE(experiment(analysis, CauseKind::Sampling).result, Experiment::Result::NotTested);
        CHECK_CONTAINS(experiment(analysis, CauseKind::Sampling).summary, "temperature is not supported");
        QCOMPARE(experiment(analysis, CauseKind::Rng).result, Experiment::Result::NotTested);
        CHECK_TEXT(causes_in(analysis), "sampling:a:associated");
        CHECK_CONTAINS(analysis.evals[0].causes[0].remedy, "does not take temperature 0");
    }

    void a_parameter_that_the_protocol_lacks_is_not_taken_as_sent() {
        const PlantedServer server({}, 1);
        Suite suite = planted_suite({server.url()});
        suite.routes[0].api = "groq";
        suite.evals[0].sampling = {{{"top_k", "1"}}};  // it would be greedy, if it were sent
        CHECK_CONTAINS(causes_in(run_diagnosis(suite, {.cases = 10, .rounds = 8})), "sampling:a:");
    }

    void without_filler_it_keeps_to_the_routes_concurrency() {
        const PlantedServer busy({.under_load = 1}, 1);
        Suite suite = planted_suite({busy.url()});
        suite.routes[0].concurrency = 1;
        const Analysis analysis = run_diagnosis(suite, {.cases = 3, .rounds = 8, .background = 0});
        QCOMPARE(busy.most_at_once(), 1);
        QCOMPARE(experiment(analysis, CauseKind::BatchLoad).result, Experiment::Result::NotTested);
    }

    void routes_of_one_server_take_turns() {
        const PlantedServer shared({.under_load = 1}, 1);
        const Analysis analysis =
            run_diagnosis(planted_suite({shared.url(), shared.url()}), {.cases = 3, .rounds = 20});
        CHECK_TEXT(causes_in(analysis), "batch-load:a:shown batch-load:b:shown");
        for (const Cause& cause : analysis.evals[0].causes) QCOMPARE(cause.detail.arms[0].changed, 0);
    }

    void an_interrupted_experiment_shows_nothing() {
        Program cli;
        const PlantedServer cold({.cold = 1}, 1);
        write_suite(cli, route("us", cold.url()));
        cli.start({"diagnose", "--cases", "2", "--rounds", "2000", "--json"});
        QTRY_VERIFY_WITH_TIMEOUT(cold.requests() > 200, 60'000);
        cli.process->terminate();
        const Result result = cli.finish();
        QCOMPARE(result.code, 3);
        const Json report = Json::parse(result.out);
        for (const Json& cause : report["causes"]) QVERIFY(cause["grade"] != "shown");
        CHECK_CONTAINS(dump(report["diagnosis"]), "of its 2000 rounds have run");
    }

    void a_dead_route_is_inconclusive_and_has_no_cause() {
        Program cli;
        const MockProvider dead([](const MockRequest&) { return HttpResponse{401, {}, "{}"}; });
        write_suite(cli, dead.route("us"));
        const Result result = cli.run({"diagnose", "--json"});
        QCOMPARE(result.code, 3);
        const Json report = Json::parse(result.out);
        QVERIFY(report["causes"].empty());
        for (const Json& each : report["diagnosis"]["experiments"]) QVERIFY(each["result"] == "not-tested");
    }

    void refuses_bad_input_before_it_sends() {
        Program cli;
        const PlantedServer server({}, 1);
        write_suite(cli, route("us", server.url()));
        cli.write("log.csv", "case,output\nx,1\nx,2\n");
        cli.run({"import", "log.csv", "--out", "other.isoprobe"});
        const auto error_of = [&](const QStringList& flags) {
            const Result result = cli.run(QStringList{"diagnose"} + flags);
            return result.code == 2 ? result.err : "exit code " + std::to_string(result.code);
        };
        CHECK_CONTAINS(error_of({"--routes", "ur"}), "has no route \"ur\"");
        CHECK_CONTAINS(error_of({"--from", "other.isoprobe"}), "shares no case with the suite");
        CHECK_CONTAINS(error_of({"other.isoprobe"}), "pass the run with --from");
        CHECK_CONTAINS(error_of({"--rounds", "3"}), "--rounds");
        CHECK_CONTAINS(error_of({"--out", "other.isoprobe"}), "other.isoprobe");
        QCOMPARE(server.requests(), 0);
    }
};

ISOPROBE_TEST(DiagnoseCommandTest)
#include "command_test.moc"
