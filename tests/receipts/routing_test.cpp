#include <random>

#include "engine/base/text.h"
#include "engine/report/document/route_pairs_report.h"
#include "tests/receipts/loopback.h"
#include "tests/receipts/regions.h"
#include "tests/support/scripted_run.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class RoutingTest : public QObject {
    Q_OBJECT
    std::unique_ptr<Regions> lab_;

private slots:
    void initTestCase() { lab_ = std::make_unique<Regions>(); }

    void prices_the_misses_of_a_stable_but_different_route() {
        ScriptedRun script(3, 4, 2);
        script.suite.routes[2].share = 0.2;
        const EvalResult result = script.result(
            [](int route, int index, int) { return said(route == 2 && index == 0 ? "wrong" : "right"); });
        const Routing routing = analyse_routing(script.suite, result, {{0, 0.001}, {1, 0.001}, {2, 0.003}});
        QCOMPARE(routing.agreement[0][2], 0.75);
        const CacheForecast cache = routing.cache.value();
        CHECK_NEAR(cache.as_routed.rate, 2 * 0.8 * 0.2 * 0.25, 1e-12);
        CHECK_NEAR(cache.as_routed.cost.value(), 1e6 * 0.8 * 0.2 * 0.25 * (0.001 + 0.003), 1e-6);
        QVERIFY(cache.restricted.value().rate == 0 && cache.saving == cache.as_routed.cost);
        QCOMPARE(cache_sentences(script.suite, cache).at(2),
                 "Kept to a and b, it would have had no miss in this run, which saves 160.00.");
        QVERIFY(!analyse_routing(script.suite, result, {{0, 0.001}}).cache.value().as_routed.cost);
    }

    void the_miss_rate_is_that_of_a_simulated_cache() {
        ScriptedRun script(2, 20, 200);
        script.suite.routes[0].share = 0.7;
        std::mt19937 random(1);
        const auto chance = [&](double share) { return std::bernoulli_distribution(share)(random); };
        const auto reply = [&](int route, int index) {
            return chance(index % 2 == 0 ? 0 : 0.1 + 0.5 * route) ? "wrong" : "right";
        };
        const EvalResult result =
            script.result([&](int route, int index, int) { return said(reply(route, index)); });
        int misses = 0;
        for (int lookup = 0; lookup < 100'000; ++lookup) {
            const std::string stored = reply(int{chance(0.3)}, lookup);
            misses += int{stored != reply(int{chance(0.3)}, lookup)};
        }
        const CacheForecast cache = analyse_routing(script.suite, result, {}).cache.value();
        CHECK_NEAR(cache.as_routed.rate, misses / 1e5, 0.01);
        QCOMPARE(cache.restricted.value().shares, (std::map<int, double>{{0, 1}}));
        QCOMPARE(pair_verdict(result, result.pairs[0]), "real difference");
    }

    void a_diagnosis_forecasts_no_misses() {
        Analysis analysis = analyse(ScriptedRun(1, 1, 2).run([](int, int, int) { return said("right"); }));
        QVERIFY(analyse_routing(analysis, analysis.evals[0], {}).cache);
        analysis.design.kind = RunDesign::Kind::Diagnosis;
        QVERIFY(!analyse_routing(analysis, analysis.evals[0], {}).cache);
    }

    void noise_and_outages_are_not_differences() {
        const ScriptedRun script(3, 4, 10);
        const EvalResult result = script.result([](int route, int index, int rollout) {
            return route == 2 ? std::nullopt
                              : std::optional(said((route + index + rollout) % 3 == 0 ? "wrong" : "right"));
        });
        QCOMPARE(pair_verdict(result, result.pairs[0]), "no difference found");
        QCOMPARE(pair_verdict(result, result.pairs[1]), "no replies");
        QCOMPARE(analyse_routing(script.suite, result, {}).cache.value().left_out, std::vector{2});
    }

    void the_report_shows_pairs_and_finds_outputs() {
        lab_->eu.serve("m2", "\x1b[31m it's $(odd)");
        const QString run = qt(lab_->test());
        CHECK_CONTAINS(lab_->run({"report", run, "--format", "full"}).out,
                       "us / eu  real difference  –         66.7%");
        CHECK_CONTAINS(lab_->run({"report", run, "--json"}).out, "\"cache\":{\"miss_rate\":0.148148");
        const Result found = lab_->run({"report", run, "--find", "it's $(odd)"});
        CHECK_CONTAINS(found.out, "came from eu, and never from us and ap");
        QVERIFY(found.out.find('\x1b') == std::string::npos);
        lab_->eu.serve("m1");
        lab_->test();
        CHECK_CONTAINS(lab_->run({"report", ".isoprobe/runs", "--find", "c2", "--json"}).out,
                       "\"other_routes\":[],\"runs\":2");
        CHECK_CONTAINS(lab_->run({"report", run, "--find", "never said"}).out, "No route gave");
    }

    void the_cost_comes_from_the_tokens_that_were_counted() {
        const auto counting = [](const std::string& text) {
            HttpResponse reply = chat_reply(text);
            reply.body.insert(1, "\"usage\":{\"prompt_tokens\":400,\"completion_tokens\":10},");
            return reply.body;
        };
        Program cli;
        const Recorder first(counting("a")), second(counting("b"));
        const std::string rest = "', model: m, price: {input: 1, output: 10}}";
        write_echo_suite(cli,
                         "{name: a, url: '" + first.url() + rest + ", {name: b, url: '" + second.url() + rest,
                         1, "rollouts: 2");
        CHECK_CONTAINS(cli.run({"eval", "--format", "full"}).out,
                       "250.00");  // half of a million requests at 400 + 10 * 10 millionths
    }

    void the_printed_command_sends_the_recorded_bytes() {
        if (find_tool("curl").empty()) SKIP_TEST("curl is not installed");
        Program cli;
        Recorder server(chat_reply("line\ntouch pwned").body);
        write_echo_suite(cli, "{name: a, url: '" + server.url() + "', model: m, key_env: REPRO_KEY}", 1,
                         "rollouts: 1");
        cli.write("cases.csv", "text\n\"it's $(touch pwned) `touch pwned` \\ \xc3\xa9\nnext\"\n");
        qputenv("REPRO_KEY", "sk-very-secret");
        cli.run({"eval", "--out", "r.isoprobe"});
        const Result script = cli.run({"repro", "r.isoprobe", "1"});
        QVERIFY(script.code == 0 && script.out.find("very-secret") == std::string::npos);
        QCOMPARE(server.requests().size(), 1U);
        QCOMPARE(run_tool(find_tool("bash"), {"-ec", qt(script.out)}, cli.path()).code, 0);
        QVERIFY(!std::filesystem::exists(cli.path("pwned")));
        const std::vector<std::string> sent = server.requests();
        const auto body = [](const std::string& request) { return request.substr(request.find("\r\n\r\n")); };
        QCOMPARE(body(sent.at(1)), body(sent[0]));
        for (const char* part :
             {"post /chat/completions ", "bearer sk-very-secret", "x-isoprobe-sampling-signature"})
            CHECK_CONTAINS(lower_case(sent[1]), part);
        CHECK_CONTAINS(cli.run({"repro", "r.isoprobe", "7"}).err, "no case \"7\"");
    }

    void sending_again_tells_the_variant_and_an_outage_is_none() {
        lab_->eu.serve("m2", "other");
        const QString run = qt(lab_->test());
        lab_->us.serve("m2", "other");
        lab_->ap.serve("m1", "unheard of");
        const Result sent = lab_->run({"repro", run, "2", "--send"});
        QCOMPARE(sent.code, 0);
        for (const char* part : {"variant B, which only other routes gave", "variant B, as in the run",
                                 "never saw: \"unheard of\""})
            CHECK_CONTAINS(sent.out, part);
        lab_->ap.refuse();
        const Result refused = lab_->run({"repro", run, "2", "--send", "--routes", "ap", "--json"});
        QCOMPARE(refused.code, 3);
        CHECK_CONTAINS(refused.out, "\"variant\":null,\"new\":false");

        // Whoever wrote the run file chose its commands.
        lab_->tamper(run.toStdString(),
                     "UPDATE meta SET value = json_set(value, '$.routes[0].key_command', json_array('touch', "
                     "'pwned')) WHERE key = 'suite'");
        CHECK_CONTAINS(lab_->run({"repro", run, "2", "--send"}).err, "--allow-launch");
        QVERIFY(!std::filesystem::exists(lab_->path("pwned")));
    }
};

ISOPROBE_TEST(RoutingTest)
#include "routing_test.moc"
