#include "engine/workflows/evaluate.h"

#include <filesystem>
#include <set>

#include "engine/analysis/analysis.h"
#include "engine/base/files.h"
#include "engine/schedule/plan.h"
#include "engine/store/run_reader.h"
#include "engine/suite/suite_file.h"
#include "tests/support/mock_provider.h"
#include "tests/support/test.h"
#include "tests/support/tiny_model.h"

using namespace isoprobe;
using namespace isoprobe::testing;
using namespace std::chrono_literals;

class ProbeTest : public QObject {
    Q_OBJECT
    std::unique_ptr<Scratch> scratch_;
    std::atomic<bool> cancelled_ = false;

    std::string run_path() const { return scratch_->path("r.isoprobe"); }

    Analysis probed(const std::string& routes, int cases, const std::string& eval_keys) {
        const Suite suite = load_suite(write_echo_suite(*scratch_, routes, cases, eval_keys));
        probe(suite, {.run_path = run_path(), .runner_program = program_path("isoprobe-serve")}, cancelled_,
              [](const Progress&) {});
        return analyse(RunReader(run_path()).run());
    }

    static HttpResponse busy(int status) { return {status, {{"retry-after-ms", "1"}}, "{}"}; }

private slots:
    void init() {
        scratch_ = std::make_unique<Scratch>();
        cancelled_ = false;
    }

    void the_plan_goes_rollout_by_rollout_in_a_fresh_order() {
        Suite suite;
        suite.evals = {{.rollouts = 3, .cases = std::vector<Case>(20)},
                       {.rollouts = 1, .cases = std::vector<Case>(5)}};
        Plan plan(suite, 1);
        Plan again(suite, 1);
        std::vector<std::vector<int>> orders;
        while (const auto job = plan.next()) {
            QCOMPARE(again.next(), job);
            QVERIFY(job->rollout + 1 >= std::ssize(orders));
            orders.resize(job->rollout + 1);
            orders.back().push_back(job->eval * 100 + job->case_index);
        }
        QCOMPARE(plan.size(), 65);
        QCOMPARE(std::set(orders[0].begin(), orders[0].end()).size(), 25U);
        QVERIFY(orders[1] != orders[2] && std::ranges::is_permutation(orders[1], orders[2]));
    }

    void keeps_to_each_routes_concurrency_and_skips_fallbacks() {
        const auto slow = [](const MockRequest& request) {
            std::this_thread::sleep_for(20ms);
            return echo(request);
        };
        const MockProvider serial(slow), parallel(slow), fallback(echo);
        const Analysis analysis =
            probed(serial.route("a", "concurrency: 1") + "," + parallel.route("b", "concurrency: 3") + "," +
                       fallback.route("c", "fallback: true"),
                   6, "rollouts: 3");
        QCOMPARE(serial.most_at_once(), 1);
        QVERIFY(parallel.most_at_once() > 1 && parallel.most_at_once() <= 3);
        QCOMPARE(parallel.requests(), 18);
        QCOMPARE(fallback.requests(), 0);
        QCOMPARE(analysis.untested_fallbacks, std::vector{2});
        QCOMPARE(analysis.evals[0].compatible, (std::vector<std::vector<int>>{{0, 1}}));
    }

    void faults_are_retried_and_never_count_as_variance() {
        const MockProvider flaky([](const MockRequest& request) {
            if (request.repeat == 0) return busy(429);
            if (request.repeat == 1) return HttpResponse{200, {}, echo(request).body.substr(0, 30)};
            if (request.repeat == 3) std::this_thread::sleep_for(1200ms);
            return request.repeat == 4 ? busy(503) : echo(request);
        });
        const RouteResult route = probed(flaky.route("a", "timeout: 1"), 3, "rollouts: 3").evals[0].routes[0];
        QCOMPARE(route.passes, 9);
        QCOMPARE(route.retries, 12);
        QCOMPARE(route.errors, 0);
        QCOMPARE(route.stability, Stability::Stable);
    }

    void a_case_that_always_fails_gets_eight_tries_and_does_not_stop_the_route() {
        const MockProvider provider(
            [](const MockRequest& request) { return request.prompt == "c1" ? busy(500) : echo(request); });
        const EvalResult result = probed(provider.route("a"), 4, "rollouts: 6").evals[0];
        QCOMPARE(provider.requests(), 6 * 8 + 18);
        QCOMPARE(result.routes[0].errors, 6);
        QCOMPARE(result.unknown, std::vector{0});
    }

    void a_dead_route_is_named_and_the_others_finish() {
        const MockProvider locked([](const MockRequest&) { return busy(401); }),
            broken([](const MockRequest&) { return busy(500); }), healthy(echo);
        // Last, so that none of those can be given its port.
        const std::string closed = MockProvider(echo).route("dead");
        const EvalResult result = probed(closed + "," + locked.route("locked") + "," +
                                             broken.route("broken") + "," + healthy.route("fine"),
                                         50, "rollouts: 4")
                                      .evals[0];
        CHECK_CONTAINS(result.routes[0].stopped, "connect");
        CHECK_CONTAINS(result.routes[1].stopped, "HTTP 401");
        CHECK_CONTAINS(result.routes[2].stopped, "HTTP 500");
        QVERIFY(locked.requests() <= 4);
        QCOMPARE(result.routes[3].ok, 200);
        QVERIFY(result.divergent.empty() && result.causes.empty());
        QCOMPARE(result.gate.verdict, Verdict::Inconclusive);
    }

    void a_gateways_replay_is_not_agreement() {
        const MockProvider gateway([](const MockRequest& request) {
            return HttpResponse{
                200, {{"cf-aig-cache-status", request.repeat == 0 ? "MISS" : "HIT"}}, echo(request).body};
        });
        const EvalResult result = probed(gateway.route("a", "concurrency: 1"), 5, "rollouts: 4").evals[0];
        QCOMPARE(result.routes[0].cached, 15);
        QCOMPARE(result.routes[0].stability, Stability::Unknown);
        QCOMPARE(result.causes.at(0).kind, CauseKind::ResponseCache);
    }

    void a_key_is_sent_and_never_stored() {
        const MockProvider telltale([](const MockRequest& request) {
            return HttpResponse{
                200,
                {{"x-seen", request.authorization}},
                chat_reply(request.authorization == "Bearer sk-very-secret" ? request.authorization : "none")
                    .body};
        });
        const std::string route = telltale.route("a", "key_env: ISOPROBE_TEST_KEY");
        CHECK_CONTAINS(input_error_of([&] { probed(route, 1, "rollouts: 1"); }),
                       "ISOPROBE_TEST_KEY, which is not set");
        QCOMPARE(telltale.requests(), 0);
        qputenv("ISOPROBE_TEST_KEY", "sk-very-secret\n");
        CHECK_TEXT(probed(route, 1, "rollouts: 1").evals[0].cases[0].variants.at(0).text, "Bearer [key]");
        QVERIFY(read_file(run_path()).find("very-secret") == std::string::npos);
    }

    void an_oversized_reply_is_an_error() {
        const MockProvider flood([](const MockRequest&) {
            return HttpResponse{200, {}, std::string(33U << 20U, ' ')};
        });
        const RouteResult route = probed(flood.route("a"), 1, "rollouts: 1").evals[0].routes[0];
        CHECK_CONTAINS(route.error_messages.begin()->first, "larger than 32 MiB");
        QCOMPARE(flood.requests(), 1);
    }

    void cancelling_keeps_what_came() {
        const MockProvider provider([this](const MockRequest& request) {
            cancelled_ = request.repeat == 2;
            return echo(request);
        });
        const Analysis analysis =
            probed(provider.route("a", "concurrency: 1"), 5, "rollouts: 100, pass_rate: 0.5");
        QCOMPARE(analysis.state, RunState::Cancelled);
        QVERIFY(analysis.evals[0].routes[0].ok >= 10 && analysis.evals[0].routes[0].ok <= 11);
        QCOMPARE(analysis.verdict(), Verdict::Inconclusive);
    }

    void local_routes_agree_in_every_bit_unless_their_weights_differ() {
        write_tiny_model(scratch_->path("tiny"));
        const auto local = [](const std::string& name, int concurrency, const std::string& flags) {
            return "{name: " + name + ", concurrency: " + std::to_string(concurrency) +
                   ", sampling: {logprobs: true, max_tokens: 60}, local: {model: tiny, device: cpu, " +
                   flags + "}}";
        };
        const EvalResult result = probed(local("a", 1, "threads: 1") + "," +
                                             local("b", 9, "threads: 2, prefix_cache: off, batch_tokens: 7") +
                                             "," + local("c", 4, "weights: int8"),
                                         8, "rollouts: 3")
                                      .evals[0];
        QCOMPARE(result.compatible, (std::vector<std::vector<int>>{{0, 1}, {2}}));
        QVERIFY(result.allowed_share_logprobs);
        QCOMPARE(result.causes.at(0).kind, CauseKind::Backend);
        CHECK_CONTAINS(result.causes[0].evidence, "int8");
    }

    void a_bad_model_stops_the_run_before_it_begins() {
        write_tiny_model(scratch_->path("tiny"));
        scratch_->write("tiny/config.json", "{\n\"model_type\": oops}");
        CHECK_CONTAINS(input_error_of([&] { probed("{name: a, local: {model: tiny}}", 1, "rollouts: 1"); }),
                       "tiny/config.json:2: invalid JSON");
        QVERIFY(!std::filesystem::exists(run_path()));
    }
};

ISOPROBE_TEST(ProbeTest)
#include "probe_test.moc"
