#include "engine/analysis/variance/divergence.h"
#include "engine/base/random.h"
#include "engine/base/text.h"
#include "tests/support/scripted_run.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class EvidenceTest : public QObject {
    Q_OBJECT

    static Variant chose(const std::string& token, std::vector<Candidate> offered) {
        const Candidate chosen = *std::ranges::find(offered, token, &Candidate::token);
        return {"a" + token, "a" + token, {{{"a", -0.1}, {}}, {chosen, std::move(offered)}}};
    }

    /// `edit` sets what a script cannot.
    template <class Edit>
    static EvalResult edited(const ScriptedRun& scripted, const ScriptedRun::Script& script, Edit edit) {
        Run run = scripted.run(script);
        for (std::size_t route = 0; route < run.grids[0].size(); ++route) {
            Grid& grid = run.grids[0][route];
            for (std::size_t cell = 0; cell < grid.cells.size(); ++cell)
                edit(grid.cells[cell], route, cell % grid.rollouts);
        }
        return analyse(run).evals[0];
    }

    static Reply flaky(int /*route*/, int /*index*/, int rollout) {
        return said(rollout % 3 == 0 ? "other" : "right");
    }

    /// The remedy for a cache effect on this route.
    static std::string cache_remedy(const std::vector<Route>& routes, const std::string& fingerprint = "") {
        ScriptedRun scripted(static_cast<int>(routes.size()), 12, 4);
        scripted.suite.routes = routes;
        const EvalResult result = edited(
            scripted,
            [&](int route, int, int rollout) {
                return said(route == 0 && rollout == 0 ? "other" : "right",
                            {{"model", "m-2026"}, {"fingerprint", fingerprint}});
            },
            [](Outcome& outcome, std::size_t route, std::size_t rollout) {
                outcome.cached_tokens = route == 0 && rollout > 0 ? 64 : 0;
                outcome.duration_us = route == 0 ? 200'000 : 300'000;
            });
        return result.causes.at(0).kind == CauseKind::PromptCache ? result.causes[0].remedy : "another cause";
    }

private slots:
    void the_fork_has_both_candidates_and_says_what_their_gap_points_to() {
        using enum Divergence::Reading;
        const Divergence tie = first_divergence(chose("x", {{"x", -0.69}, {"y", -0.70}}),
                                                chose("y", {{"y", -0.68}, {"x", -0.71}}));
        QVERIFY(tie.index == 1 && tie.reading == NearTie);
        QVERIFY(tie.logprobs[0][0] == -0.69 && tie.logprobs[0][1] == -0.70 && tie.logprobs[1][0] == -0.71 &&
                tie.logprobs[1][1] == -0.68);
        const Variant close = chose("x", {{"x", -0.69}, {"y", -0.70}});
        QCOMPARE(first_divergence(close, chose("y", {{"y", -0.1}, {"x", -3}})).reading, WideGap);
        QCOMPARE(first_divergence(close, chose("y", {{"y", -0.1}, {"z", -3}})).reading, WideGap);
        QCOMPARE(first_divergence(close, chose("y", {{"y", -0.5}, {"x", -1}})).reading, Unknown);
        QCOMPARE(first_divergence(close, chose("y", {{"x", -0.1}, {"y", -3}})).reading, Drawn);
        // A schema forbade z in both.
        QCOMPARE(first_divergence(chose("x", {{"z", -0.1}, {"x", -3}, {"y", -3.1}}),
                                  chose("y", {{"z", -0.1}, {"y", -3}, {"x", -3.1}}))
                     .reading,
                 Unknown);
        QCOMPARE(first_divergence(chose("x", {{"x", -0.1}}), chose("y", {{"y", -0.1}})).reading, Unknown);
    }

    void disagreement_divides_into_within_and_between() {
        const auto divided = [](const ScriptedRun::Script& script) {
            return ScriptedRun(2, 4, 4).result(script).disagreement.value();
        };
        const Disagreement by_route =
            divided([](int route, int index, int) { return said(index == 0 && route == 1 ? "b" : "a"); });
        QVERIFY(by_route.across == 0.25 && by_route.within == 0 && by_route.between_share == 1.0);
        // aaab against abbb: 10 of 16 pairs across differ, and 3 of 6 within.
        const Disagreement mixed =
            divided([](int route, int, int rollout) { return said(rollout < 3 - 2 * route ? "a" : "b"); });
        CHECK_NEAR(mixed.across, 0.625, 1e-12);
        CHECK_NEAR(mixed.within, 0.5, 1e-12);
        CHECK_NEAR(mixed.between_share.value(), 0.2, 1e-12);
        QVERIFY(!ScriptedRun(1, 4, 4).result(flaky).disagreement);
    }

    void survival_is_that_of_comparing_every_pair() {
        Random random(5);
        std::vector<std::string> texts(16);
        for (std::string& text : texts) {
            for (int word = 0; word < 40; ++word) text += random.uniform() < 0.04 ? "née " : "néa ";
        }
        const EvalResult result = ScriptedRun(2, 1, 8).result(
            [&](int route, int, int rollout) { return said(texts[8 * route + rollout]); });
        QCOMPARE(result.survival.size(), 3U);
        const auto share = [&](int position, std::size_t first, std::size_t second) {
            double pairs = 0;
            double equal = 0;
            for (std::size_t i = 0; i < 64; ++i) {
                const std::size_t a = first + i / 8;
                const std::size_t b = second + i % 8;
                pairs += int{a != b};
                equal += int{a != b && QString::fromStdString(texts[a]).left(position) ==
                                           QString::fromStdString(texts[b]).left(position)};
            }
            return equal / pairs;
        };
        for (const Survival::Point& point : result.survival[1].points)
            CHECK_NEAR(point.share, share(point.position, 8, 8), 1e-9);
        for (const Survival::Point& point : result.survival[2].points)
            CHECK_NEAR(point.share, share(point.position, 0, 8), 1e-9);
        QVERIFY(ScriptedRun(2, 4, 4).result(flaky).survival.empty());
    }

    void attributes_are_listed_together_only_where_they_cannot_be_told_apart() {
        Random random(2);
        const EvalResult result = ScriptedRun(1, 40, 10).result([&](int, int, int) {
            const bool second = random.uniform() < 0.3;
            const bool far = random.uniform() < (second ? 0.9 : 0.1);
            return said(second ? "other" : "right", {{"fingerprint", second ? "y" : "x"},
                                                     {"hardware", second ? "H100" : "A100"},
                                                     {"region", far ? "eu" : "us"}});
        });
        QCOMPARE(result.causes.size(), 1U);
        CHECK_TEXT(join(result.causes[0].detail.attributes), "fingerprint, hardware");
    }

    void time_is_named_for_long_stretches_and_rarely_by_chance() {
        const auto goes_with_time = [](const ScriptedRun& scripted, const ScriptedRun::Script& script) {
            return !scripted.result(script).routes[0].splits.empty();
        };
        QVERIFY(goes_with_time({1, 1, 40},
                               [](int, int, int rollout) { return said(std::to_string(rollout / 10 % 2)); }));
        int named = 0;
        for (int seed = 0; seed < 300; ++seed) {
            Random random(seed);
            named += int{goes_with_time({1, 1 + seed % 4 * 5, 20}, [&](int, int, int) {
                return said(std::to_string(random.next() % (2 + seed % 30)));
            })};
        }
        QVERIFY(named <= 1);
    }

    void the_remedy_fits_what_serves_the_route() {
        const std::string own = "http://127.0.0.1:8000/v1";
        CHECK_TEXT(cache_remedy({{.name = "a", .api = "sglang", .url = own}}),
                   "Start SGLang with `--disable-radix-cache`.");
        CHECK_CONTAINS(cache_remedy({{.name = "a", .url = own}}, "b9222-9a53"),
                       "Start llama-server with `--no-cache-prompt`");
        CHECK_CONTAINS(cache_remedy({{.name = "a", .url = own}}), "If you host it");
        const std::string hosted =
            cache_remedy({{.name = "a", .url = "https://api.openai.com/v1", .model = "m"}});
        CHECK_CONTAINS(hosted, "Bitwise determinism is not on offer");
        CHECK_CONTAINS(hosted, "\"m-2026\"");
        QVERIFY(hosted.find("--") == std::string::npos);
    }

    void a_cost_is_given_only_where_the_switch_is_the_sole_difference() {
        const Route plain{
            .name = "a", .url = "http://127.0.0.1:1/v1", .launch = Launch{{"vllm", "serve", "--port", "1"}}};
        Route twin{.name = "b",
                   .url = "http://127.0.0.1:2/v1",
                   .launch = Launch{{"vllm", "serve", "--no-enable-prefix-caching", "--port", "2"}}};
        CHECK_CONTAINS(cache_remedy({plain, twin}), "0.3 s against 0.2 s (1.50×)");
        twin.concurrency = 1;
        CHECK_TEXT(cache_remedy({plain, twin}), "Start vLLM with `--no-enable-prefix-caching`.");
    }
};

ISOPROBE_TEST(EvidenceTest)
#include "evidence_test.moc"
