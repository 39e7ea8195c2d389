#include "engine/probe/meter.h"
#include "engine/probe/pacer.h"
#include "engine/workflows/estimate.h"
#include "tests/probe/probed.h"

using namespace isoprobe;
using namespace isoprobe::testing;
using namespace std::chrono_literals;

class PacingTest : public QObject {
    Q_OBJECT
    using Clock = Pacer::Clock;
    Scratch scratch_;
    const Clock::time_point start_ = Clock::time_point() + 1h;

    /// How many go in a minute of polls 20 ms apart.
    int sent_in_a_minute(const Route& route, double tokens) const {
        Pacer pacer(route);
        int sent = 0;
        for (auto now = start_; now < start_ + 1min; now += 20ms) {
            for (; pacer.next_send() <= now; ++sent) pacer.sent(now, tokens);
        }
        return sent;
    }

    static HttpResponse billed(const MockRequest& request) {
        HttpResponse reply = echo(request);
        reply.body.insert(1, R"("usage":{"prompt_tokens":100,"completion_tokens":8},)");
        return reply;
    }

private slots:
    void keeps_to_a_minutes_limits() {
        QCOMPARE(sent_in_a_minute({.requests_per_minute = 30}, 0), 30);
        CHECK_NEAR(sent_in_a_minute({.requests_per_minute = 30000}, 0), 29995, 5);
        QCOMPARE(sent_in_a_minute({.requests_per_minute = 600, .tokens_per_minute = 5000}, 100), 50);
    }

    void halves_once_for_a_burst_of_refusals_and_recovers() {
        Pacer pacer({.concurrency = 16});
        for (int refusal = 0; refusal < 10; ++refusal) pacer.throttled(start_, start_ + 1s, start_ + 3s);
        QCOMPARE(pacer.concurrency(), 8);
        QCOMPARE(pacer.next_send(), start_ + 3s);
        pacer.throttled(start_ + 3s, start_ + 4s, start_ + 4s);
        QCOMPARE(pacer.concurrency(), 4);
        for (int reply = 0; reply < 200; ++reply) pacer.answered(0);
        QCOMPARE(pacer.concurrency(), 16);
    }

    void finds_the_concurrency_that_a_server_allows() {
        std::vector<Clock::time_point> busy_until(4);
        const RawServer server([&](const ReceivedRequest& request) {
            Clock::time_point& soonest = *std::ranges::min_element(busy_until);
            if (soonest > Clock::now()) return http_reply({429, {{"retry-after-ms", "5"}}, "{}"});
            soonest = Clock::now() + 10ms;
            return RawReply{.bytes = http_reply(chat_reply(request.prompt())).bytes, .delay = 10ms};
        });
        const RouteResult route =
            probe_echo(scratch_, server.route("a", "concurrency: 64"), 100, "rollouts: 3").evals[0].routes[0];
        QCOMPARE(route.passes, 300);
        QCOMPARE(route.throttled, server.requests() - 300);
        // At a fixed 64, fifteen of every sixteen attempts would be refused.
        QVERIFY2(route.throttled > 0 && route.throttled < 400, std::to_string(route.throttled).c_str());
    }

    void a_route_that_waits_does_not_hold_up_another() {
        std::atomic<bool> other_done = false;
        const MockProvider quick([&](const MockRequest& request) {
            if (request.repeat == 19) other_done = true;
            return echo(request);
        });
        const MockProvider slow([&](const MockRequest& request) {
            return other_done ? echo(request) : HttpResponse{429, {{"retry-after", "1"}}, ""};
        });
        const EvalResult result =
            probe_echo(scratch_, slow.route("slow") + "," + quick.route("quick"), 5, "rollouts: 20").evals[0];
        QCOMPARE(result.routes[0].passes + result.routes[1].passes, 200);
    }

    void a_spent_quota_or_a_refused_parameter_stops_the_route_at_once() {
        for (const auto& [refusal, remedy] :
             {std::pair{HttpResponse{429, {}, R"({"error":{"type":"insufficient_quota"}})"}, "--resume"},
              {{400, {}, R"({"error":{"param":"temperature","code":"unsupported_value","message":"No."}})"},
               "{temperature: null}"}}) {
            const MockProvider provider([reply = refusal](const MockRequest&) { return reply; });
            CHECK_CONTAINS(probe_echo(scratch_, provider.route("a", "concurrency: 1"), 50, "rollouts: 2")
                               .evals[0]
                               .routes[0]
                               .stopped,
                           remedy);
            QCOMPARE(provider.requests(), 1);
        }
    }

    void a_cap_on_requests_counts_retries_and_ends_the_run_cleanly() {
        const MockProvider provider([](const MockRequest& request) {
            return request.repeat == 0 ? HttpResponse{500, {{"retry-after-ms", "1"}}, ""} : echo(request);
        });
        const Analysis analysis = probe_echo(scratch_, provider.route("a"), 10,
                                             "rollouts: 10, pass_rate: 0.9", {.caps = {.requests = 37}});
        QCOMPARE(provider.requests(), 37);
        CHECK_TEXT(analysis.cancelled_by, "--max-requests 37");
        CHECK_TEXT(analysis.evals[0].routes[0].stopped, "");
        QCOMPARE(analysis.verdict(), Verdict::Inconclusive);
    }

    void a_cap_that_covers_the_measurements_leaves_the_run_whole() {
        const MockProvider provider(echo);
        QCOMPARE(probe_echo(scratch_, provider.route("a"), 5, "rollouts: 2",
                            {.caps = {.requests = 10}, .send_canaries = true})
                     .state,
                 RunState::Finished);
        QCOMPARE(provider.requests(), 10);
    }

    void a_cap_on_cost_holds_though_the_provider_counts_more_than_was_guessed() {
        const MockProvider provider(billed);
        const ProbeOptions options{.caps = {.cost = 2.5}};
        CHECK_CONTAINS(input_error_of([&] { probe_echo(scratch_, provider.route("a"), 1, "", options); }),
                       "needs a price");
        // A reply costs 0.1 + 0.016.
        const Analysis analysis =
            probe_echo(scratch_, provider.route("a", "concurrency: 64, price: {input: 1000, output: 2000}"),
                       50, "rollouts: 2", options);
        QCOMPARE(provider.requests(), 21);
        QCOMPARE(analysis.evals[0].routes[0].ok, 21);
        CHECK_TEXT(analysis.cancelled_by, "--max-cost 2.5");
    }

    void a_cap_on_cost_holds_though_the_provider_ignores_max_tokens_or_cuts_replies() {
        const MockProvider provider([](const MockRequest& request) {
            HttpResponse reply = echo(request);
            reply.body.insert(1, R"("usage":{"prompt_tokens":0,"completion_tokens":1000},)");
            if (request.repeat > 0) reply.body.resize(9);
            return reply;
        });
        probe_echo(scratch_, provider.route("a", "concurrency: 16, price: {input: 0, output: 1000}"), 1,
                   "rollouts: 50", {.caps = {.cost = 3.5}});
        QCOMPARE(provider.requests(), 3);
    }

    void a_cap_on_cost_counts_cache_writes_at_their_own_price() {
        const MockProvider provider([](const MockRequest& request) {
            HttpResponse reply = echo(request);
            reply.body.insert(
                1, R"("usage":{"prompt_tokens":1000,"prompt_tokens_details":{"cache_write_tokens":1000}},)");
            return reply;
        });
        probe_echo(scratch_,
                   provider.route("a", "concurrency: 16, price: {input: 1000, output: 0, cache_write: 1250}"),
                   1, "rollouts: 50", {.caps = {.cost = 11}});
        QCOMPARE(provider.requests(), 8);
    }

    void an_estimate_counts_what_a_run_sends() {
        const MockProvider provider(echo);
        const std::string routes = provider.route("a", "price: {input: 1000, output: 2000}") + "," +
                                   provider.route("b", "fallback: true");
        const Suite suite = load_suite(write_echo_suite(scratch_, routes, 9, "rollouts: 2"));
        const Spending plain = estimate(suite, {}).total;
        QCOMPARE(plain.prompt_tokens, 18 * 9);
        QCOMPARE(plain.most_reply_tokens, 18 * 8);
        CHECK_NEAR(plain.most_cost.value(), 18 * (0.009 + 0.016), 1e-12);
        const ProbeOptions everything{.include_fallbacks = true, .send_canaries = true};
        const Spending all = estimate(suite, everything).total;
        QVERIFY(!all.most_cost && provider.requests() == 0);
        probe_echo(scratch_, routes, 9, "rollouts: 2", everything);
        QCOMPARE(provider.requests(), all.requests);
    }
};

ISOPROBE_TEST(PacingTest)
#include "pacing_test.moc"
