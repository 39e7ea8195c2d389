#include "engine/probe/throttling.h"

#include "tests/probe/probed.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class ThrottlingTest : public QObject {
    Q_OBJECT
    Scratch scratch_;

    struct Ending {
        double seconds = 0;
        int refusals = 0;
        bool gave_up = false;
    };

    /// Follows one request on a clock of our own, while the server refuses it for `refused_seconds`.
    static Ending follow(double refused_seconds, double asked_seconds, bool others_get_replies = false) {
        Throttling throttling;
        Throttling::Streak request;
        Ending ending;
        while (ending.seconds < refused_seconds && !ending.gave_up) {
            const auto now = Throttling::Clock::time_point() + as_duration(3600 + ending.seconds);
            const Throttling::Waits waits = throttling.refused(request, now, now, asked_seconds);
            ending = {ending.seconds + waits.request_seconds, ending.refusals + 1, waits.gives_up};
            if (others_get_replies) throttling.answered();
        }
        return ending;
    }

    /// More refusals than a request has attempts, then a fault of another kind, and then the reply.
    static MockProvider::Handler reluctant(int status, const std::string& text) {
        return [=](const MockRequest& request) {
            const HttpResponse refusal{request.repeat < 9 ? status : 500, {{"retry-after-ms", "1"}}, "{}"};
            return request.repeat < 10 ? refusal : chat_reply(text);
        };
    }

private slots:
    void a_request_outlasts_a_minute_whatever_wait_is_named() {
        for (const double asked : {0.0, 0.001, 1.0, 59.0}) {
            for (const double refused : {60, 110}) {
                const Ending ending = follow(refused, asked);
                QVERIFY(!ending.gave_up);
                QVERIFY(ending.refusals < 50);
                QVERIFY(ending.seconds <= refused + std::max(8.0, asked));
            }
        }
    }

    void a_request_that_is_refused_for_good_gives_up() {
        for (const double asked : {0.0, 0.001, 1.0}) {
            QVERIFY(follow(140, asked).gave_up);
            QVERIFY(!follow(290, asked, true).gave_up);
            QVERIFY(follow(320, asked, true).gave_up);
        }
        QCOMPARE(follow(86400, 100).refusals, 8);
    }

    void once_the_route_is_past_hope_the_next_request_does_not_wait_anew() {
        Throttling throttling;
        Throttling::Streak first, second, third;
        auto now = Throttling::Clock::time_point();
        while (!throttling.refused(first, now, now, 0).gives_up) now += as_duration(8);
        QVERIFY(throttling.refused(second, now, now, 0).gives_up);
        throttling.answered();
        const Throttling::Waits fresh = throttling.refused(third, now, now, 0);
        QVERIFY(!fresh.gives_up);
        QCOMPARE(fresh.route_seconds, 0);
    }

    void refusals_use_up_no_attempts_of_a_route_or_a_judge() {
        const MockProvider route(reluctant(429, "c1")), judge(reluctant(529, "PASS"));
        const RouteResult result =
            probe_echo(scratch_, route.route("a"), 1,
                       "rollouts: 1, scorer: {type: judge, rubric: r, repeats: 1, route: {model: m, url: '" +
                           judge.url() + "'}}")
                .evals[0]
                .routes[0];
        QCOMPARE(result.passes, 1);
        QCOMPARE(route.requests() + judge.requests(), 22);
    }
};

ISOPROBE_TEST(ThrottlingTest)
#include "throttling_test.moc"
