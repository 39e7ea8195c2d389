// The change detectors on simulated routes. ISOPROBE_TEST_SEEDS makes more of them.
#include <cmath>

#include "engine/analysis/over_time/series_changes.h"
#include "engine/base/random.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class ChangeRatesTest : public QObject {
    Q_OBJECT
    Random random_{1};
    static constexpr std::int64_t hour = 3'600'000'000;

    using Draw = std::function<void(TimedReply&, int round, ReplySeries&)>;

    /// Each round asks every prompt once, an hour after the last.
    static ChangesOverTime changes_of(int prompts, int rounds, const Draw& draw) {
        std::map<std::string, ReplySeries> by_eval;
        ReplySeries& series =
            by_eval["e"] = {.prompts = prompts, .served = {{}, {{"model", "a"}}, {{"model", "b"}}}};
        for (int place = 0; place < prompts * rounds; ++place) {
            TimedReply reply{.time = place / prompts * hour,
                             .form = 1,
                             .prompt = place % prompts,
                             .served = 1,
                             .begins_occasion = place % prompts == 0};
            draw(reply, place / prompts, series);
            series.replies.push_back(reply);
        }
        ChangesOverTime found;
        add_route_changes("f", "r", by_eval, found);
        return found;
    }

    void score(TimedReply& reply, double chance) {
        reply.passed = random_.uniform() < chance;
        reply.form = reply.passed == true ? 1 : 2;
    }

    void add_logprobs(TimedReply& reply, ReplySeries& series, double noise, double shift) {
        reply.logprobs = static_cast<int>(series.logprobs.size());
        std::vector<Candidate>& tokens = series.logprobs.emplace_back();
        for (int rank = 0; rank < 5; ++rank) {
            const double normal =
                std::sqrt(-2 * std::log(1 - random_.uniform())) * std::cos(2 * M_PI * random_.uniform());
            tokens.push_back(
                {std::to_string(rank), -1.0 - rank + noise * normal + (rank % 2 == 0 ? shift : -shift)});
        }
    }

    void check_steady(int prompts, int rounds, const Draw& draw) {
        const int routes = 5 * std::max(1, qEnvironmentVariableIntValue("ISOPROBE_TEST_SEEDS"));
        int alarmed = 0, unsteady = 0;
        for (int route = 0; route < routes; ++route) {
            const ChangesOverTime found = changes_of(prompts, rounds, draw);
            alarmed += int{!found.changes.empty()};
            unsteady += int{!found.unsteady.empty()};
        }
        qInfo("%d of %d routes, with %d replies each, had a false change, and %d an unsteady time", alarmed,
              routes, prompts * rounds, unsteady);
        QVERIFY(alarmed <= 1 + routes / 20);
    }

    static void check_dated(const ChangesOverTime& found, int round, int rounds_to_notice,
                            const std::string& evidence) {
        QCOMPARE(found.changes.size(), 1U);
        CHECK_NEAR(double(found.changes[0].time) / hour, round, 2);
        QVERIFY(found.changes[0].noticed < (round + rounds_to_notice) * hour);
        CHECK_CONTAINS(found.changes[0].evidence, evidence);
    }

private slots:
    void steady_flaky_cases() {
        check_steady(100, 100, [this](TimedReply& reply, int, ReplySeries&) {
            score(reply, reply.prompt < 12 ? 0.3 + 0.05 * reply.prompt : 0.998);
        });
    }
    void steady_with_bursts() {
        bool is_burst = false;
        check_steady(100, 100, [&](TimedReply& reply, int, ReplySeries&) {
            if (reply.prompt == 0) is_burst = random_.uniform() < 0.1;
            score(reply, (reply.prompt < 12 ? 0.6 : 1) * (is_burst ? 0.88 : 1));
        });
    }
    void steady_near_ties() {
        check_steady(20, 500, [this](TimedReply& reply, int, ReplySeries&) {
            reply.form = 1 + random_.next() % (2 + reply.prompt % 3);
        });
    }
    void steady_mix_of_servers() {
        check_steady(1, 10'000, [this](TimedReply& reply, int, ReplySeries&) {
            reply.form = reply.served = random_.uniform() < 0.03 ? 2 : 1;
        });
    }
    void steady_logprobs_of_one_prompt() {
        check_steady(1, 1000, [this](TimedReply& reply, int, ReplySeries& series) {
            add_logprobs(reply, series, 0.2, 0);
        });
    }
    void steady_logprobs_of_light_rounds() {
        check_steady(8, 250, [this](TimedReply& reply, int, ReplySeries& series) {
            add_logprobs(reply, series, 0.2, 0);
        });
    }

    void a_fall_of_the_pass_rate_is_dated() {
        check_dated(changes_of(100, 60,
                               [this](TimedReply& reply, int round, ReplySeries&) {
                                   score(reply, round < 30 ? 0.97 : 0.87);
                               }),
                    30, 6, "Its pass rate went from 9");
    }
    void one_case_that_breaks_is_dated() {
        check_dated(changes_of(100, 60,
                               [](TimedReply& reply, int round, ReplySeries&) {
                                   reply.form = round >= 30 && reply.prompt == 7 ? 2 : 1;
                               }),
                    30, 9, "another on 1 of 100 prompts");
    }
    void a_shift_of_near_ties_is_dated() {
        check_dated(changes_of(20, 200,
                               [this](TimedReply& reply, int round, ReplySeries&) {
                                   reply.form = round < 100 ? 1 + random_.next() % 2 : 1 + reply.prompt % 2;
                               }),
                    100, 10, "usual");
    }
    void logprobs_and_a_model_name_make_one_change() {
        const ChangesOverTime found =
            changes_of(8, 40, [this](TimedReply& reply, int round, ReplySeries& series) {
                add_logprobs(reply, series, 0.01, round < 20 ? 0 : 0.1);
                reply.served = round < 20 ? 1 : 2;
            });
        check_dated(found, 20, 1, "logprobs");
        check_dated(found, 20, 1, "It reports the model \"b\"");
    }
    void a_quick_rollback_is_dated() {
        const ChangesOverTime found =
            changes_of(8, 30, [this](TimedReply& reply, int round, ReplySeries& series) {
                add_logprobs(reply, series, 0.01, round >= 10 && round < 14 ? 0.2 : 0);
            });
        QVERIFY(found.changes.size() == 2 && found.changes[1].time == 14 * hour);
    }
    void a_daily_cycle_is_no_change() {
        const ChangesOverTime found = changes_of(50, 480, [this](TimedReply& reply, int round, ReplySeries&) {
            score(reply, round % 24 < 12 ? 0.92 : 0.7);
        });
        QVERIFY(found.changes.empty());
    }
    void a_route_that_keeps_moving_is_unsteady() {
        const ChangesOverTime found = changes_of(
            20, 240, [](TimedReply& reply, int round, ReplySeries&) { reply.form = 1 + round / 24; });
        QVERIFY(found.changes.empty() && found.unsteady.size() == 1);
    }
    void one_reply_in_a_hundred_from_a_wrong_server_is_counted() {
        const ChangesOverTime found = changes_of(10, 300, [](TimedReply& reply, int round, ReplySeries&) {
            if (round % 10 == 5 && reply.prompt == round / 10 % 10) reply.form = reply.served = 2;
        });
        QVERIFY(found.changes.empty() && found.rare.size() == 2);
        for (const RareReplies& rare : found.rare) CHECK_CONTAINS(rare.evidence, "30 of 3000 replies (1.0%)");
    }
};

ISOPROBE_TEST(ChangeRatesTest)
#include "change_rates_test.moc"
