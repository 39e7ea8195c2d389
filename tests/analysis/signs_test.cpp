// Situations from public bug reports, in which the likeliest guess is the wrong cause.
#include <fmt/format.h>

#include "engine/base/random.h"
#include "engine/base/text.h"
#include "engine/report/document/wording.h"
#include "tests/analysis/unlabelled_run.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class SignsTest : public QObject {
    Q_OBJECT

    static std::string kinds(const EvalResult& result) {
        std::vector<std::string> names;
        names.reserve(result.causes.size());
        for (const Cause& cause : result.causes) names.push_back(name_of(cause.kind));
        return join(names, " ");
    }

    static std::string order(int number) {
        return fmt::format("Order {} goes to depot {} on day {}, by van.", number, 7 * number, number + 11);
    }

    static Reply counting(const std::string& text, int prompt_tokens, Attributes served = {{"model", "m"}}) {
        return {.text = text, .served = std::move(served), .prompt_tokens = prompt_tokens};
    }

private slots:
    void a_stricter_filter_is_not_hardware() {
        const EvalResult result = ScriptedRun(3, 20, 5).result([](int route, int index, int) {
            const bool is_blocked = route == 2 && index % 5 == 0;
            return Reply{.text = is_blocked ? "" : "right",
                         .finish_reason = is_blocked ? "content_filter" : "stop",
                         .served = {{"model", "m"}, {"region", std::to_string(route)}}};
        });
        CHECK_TEXT(kinds(result), "content-filter");
        CHECK_NEAR(result.routes[2].attribution.parts.at(0).share, 0.2, 1e-9);
    }

    void a_small_context_is_not_a_template_and_shows_on_a_lone_route() {
        const auto run_on = [](int routes) {
            ScriptedRun scripted(routes, 20, 5);
            for (int index = 0; index < 20; ++index)
                scripted.eval().cases[index].messages[0].content += std::string(1000 + 1250UL * index, 'x');
            return scripted.result([](int route, int index, int) {
                const int tokens = 258 + 312 * index;
                return route == 0 && tokens > 2048 ? counting("other", 2048) : counting("right", tokens);
            });
        };
        CHECK_TEXT(kinds(run_on(2)), "cut-prompt");
        QCOMPARE(run_on(1).routes[0].prompt_limit.value().cases.size(), 14U);
    }

    void odd_first_replies_point_to_the_cache_whatever_they_count() {
        for (const int warm_count : {40, 1}) {
            const EvalResult result = ScriptedRun(1, 30, 6).result([&](int, int, int rollout) {
                return rollout == 0 ? counting("other", 40) : counting("right", warm_count);
            });
            CHECK_TEXT(kinds(result), "prompt-cache");
        }
        CHECK_TEXT(kinds(ScriptedRun(1, 30, 6).result(
                       [](int, int, int rollout) { return said(rollout % 3 == 0 ? "other" : "right"); })),
                   "not-observable");
    }

    void equal_replies_with_different_scores_are_the_graders() {
        Run run = ScriptedRun(1, 10, 10).run([](int, int, int) { return said("right"); });
        run.design.kind = RunDesign::Kind::Import;
        CHECK_TEXT(kinds(analyse(run).evals[0]), "");
        run.grids[0][0].cells[3].score = 0;
        CHECK_TEXT(kinds(analyse(run).evals[0]), "grader");
    }

    void reasoning_that_varies_under_one_answer_is_noted() {
        Run run = ScriptedRun(1, 4, 5).run([](int, int, int) { return said("right"); });
        for (int cell = 0; cell < 20; ++cell)
            run.grids[0][0].cells[cell].reasoning = 1 + (cell < 15 ? cell % 5 : 0);
        CHECK_CONTAINS(join(eval_notes(*run.suite, analyse(run).evals[0])),
                       "on 3 cases while its reasoning varied");
    }

    void a_launch_flag_is_named_without_its_value() {
        ScriptedRun scripted(2, 10, 5);
        scripted.suite.routes[0].launch = Launch{{"vllm", "8001", "--dtype", "bf16"}};
        scripted.suite.routes[1].launch =
            Launch{{"vllm", "8002", "--dtype=bf16", "--speculative-config", "/private/draft"}};
        const EvalResult result = scripted.result(
            [](int route, int index, int) { return said(route == 1 && index == 3 ? "other" : "right"); });
        CHECK_TEXT(kinds(result), "launch-flags");
        CHECK_TEXT(join(result.causes[0].detail.attributes), "--speculative-config");
        QVERIFY(result.causes[0].evidence.find("private") == std::string::npos);
    }

    void streaming_that_loses_the_end_is_a_parameter() {
        ScriptedRun scripted = unlabelled(2, 6, 10);
        const auto script = [](int route, int, int) {
            return said(route == 1 ? R"({"left": 1.2, "right": 1.)" : R"({"left": 1.2, "right": 1.5})");
        };
        CHECK_TEXT(kinds(scripted.result(script)), "cut-reply");
        scripted.suite.routes[1].stream = true;
        const EvalResult result = scripted.result(script);
        CHECK_TEXT(kinds(result), "request-parameters");
        CHECK_CONTAINS(result.causes[0].evidence, "`stream`");
    }

    void a_difference_that_an_agreeing_route_shares_is_cleared() {
        ScriptedRun scripted(3, 10, 5);
        scripted.suite.routes[1].stream = scripted.suite.routes[2].stream = true;
        CHECK_TEXT(kinds(scripted.result([](int route, int index, int) {
                       return said(route == 2 && index < 3 ? "other" : "right");
                   })),
                   "backend");
    }

    void one_text_for_many_prompts_and_another_cases_reply_are_told_apart() {
        Random random(1);
        CHECK_TEXT(kinds(unlabelled(1, 8, 10).result([&](int, int index, int) {
                       return said(random.uniform() < 0.5 ? "ZigZigZigZig" : order(index));
                   })),
                   "fixed-reply");
        const EvalResult crossed = unlabelled(1, 12, 20).result([](int, int index, int rollout) {
            return said(order(rollout % 4 == 3 ? (index + 1 + rollout % 7) % 12 : index));
        });
        CHECK_TEXT(kinds(crossed), "crossed-replies");
        CHECK_NEAR(crossed.causes[0].share, 0.25, 1e-9);
    }

    void a_classifiers_confusions_are_neither() {
        Random random(1);
        CHECK_TEXT(kinds(unlabelled(1, 30, 10).result([&](int, int index, int) {
                       const double draw = random.uniform();
                       return said(draw < 0.1 ? "other"
                                              : fmt::format("card_payment_{}",
                                                            draw < 0.3 ? (index + 1) % 30 : index));
                   })),
                   "not-observable");
    }

    void tokens_that_lost_their_text_still_show_sampling() {
        ScriptedRun scripted = unlabelled(1, 10, 10);
        scripted.eval().sampling.values["temperature"] = "0.8";
        const EvalResult result = scripted.result([](int, int, int rollout) {
            Reply reply = said(rollout < 6 ? "🌱" : "🌲");
            reply.logprobs = {{{"\ufffd", rollout < 6 ? -0.5 : -1.3}, {{"\ufffd", -0.5}, {"\ufffd", -1.3}}}};
            return reply;
        });
        CHECK_TEXT(kinds(result), "sampling");
        QCOMPARE(result.routes[0].logprobs.value().cases_moved, 0);
    }

    void a_noisier_route_has_its_fingerprint_listed_and_its_largest_move() {
        Random random(1);
        const EvalResult result = ScriptedRun(2, 28, 8).result([&](int route, int, int) {
            const bool flips = route == 1 && random.uniform() < 0.5;
            Reply reply = said(flips ? "other" : "right",
                               {{"model", "m"}, {"fingerprint", route == 1 ? "standard" : "invariant"}});
            const Candidate right{"right", flips ? -1.78 : -1.56}, other{"other", flips ? -1.51 : -1.64};
            reply.logprobs = {{flips ? other : right, {right, other}}};
            return reply;
        });
        CHECK_TEXT(kinds(result), "not-observable");
        CHECK_CONTAINS(result.causes[0].evidence, "fingerprint is \"standard\" against \"invariant\"");
        CHECK_CONTAINS(result.causes[0].evidence, "moved by up to 0.22");
    }

    void two_even_backends_are_found_amid_noise() {
        int named = 0;
        for (int seed = 0; seed < 50; ++seed) {
            Random random(seed);
            named += int{kinds(ScriptedRun(1, 30, 10).result([&](int, int index, int) {
                             const bool second = random.uniform() < 0.5;
                             return said(std::string(second && index < 10 ? "other" : "right") +
                                             (random.uniform() < 0.02 ? "." : ""),
                                         {{"fingerprint", second ? "y" : "x"}});
                         })) == "hidden-routing"};
        }
        QVERIFY(named >= 48);
    }

    void the_upstream_is_the_lever_and_each_backend_has_its_rates() {
        ScriptedRun scripted(1, 30, 20);
        scripted.suite.routes[0].api = "openrouter";
        Random random(1);
        const EvalResult result = scripted.result([&](int, int index, int) {
            const std::uint64_t upstream = random.next() % 4;
            return counting((upstream == 3 && index % 2 == 0) || random.uniform() < 0.03 ? "other" : "right",
                            upstream >= 2 ? 23 : 20,
                            {{"upstream", std::array{"Alder", "Birch", "Cedar", "Damson"}.at(upstream)}});
        });
        CHECK_TEXT(kinds(result), "hidden-routing");
        CHECK_CONTAINS(result.causes[0].remedy, "ignore: [\"Damson\"]");
        CHECK_NEAR(result.causes[0].share, 0.125, 0.03);
        for (const BackendResult& each : result.routes[0].backends)
            CHECK_NEAR(each.pass_rate.value(), each.value == "Damson" ? 0.49 : 0.97, 0.1);
    }

    void what_is_new_since_the_baseline_comes_first() {
        Random random(1);
        bool later = false;
        const auto script = [&](int, int index, int) {
            const bool is_old_fault = index < 20 && random.uniform() < 0.3;
            return said(later && index >= 36 ? "new" : (is_old_fault ? "old" : "usual"),
                        {{"model", later ? "m2" : "m1"}, {"fingerprint", is_old_fault ? "y" : "x"}});
        };
        const ScriptedRun held = held_to_file_of(unlabelled(1, 40, 50).run(script));
        later = true;
        const EvalResult result = held.result(script);
        CHECK_TEXT(kinds(result), "model-version hidden-routing");
        CHECK_CONTAINS(result.causes[0].evidence, "\"m2\" and was \"m1\"");
        CHECK_NEAR(result.causes[0].new_share.value(), 0.1, 1e-9);
        CHECK_NEAR(result.causes[1].new_share.value(), 0, 0.04);
        CHECK_NEAR(result.routes[0].attribution.baseline.value(), 0.15, 0.02);
    }

    void no_remedy_asks_for_a_budget_that_exists_or_a_temperature_that_is_ignored() {
        ScriptedRun scripted(1, 10, 10);
        scripted.suite.routes[0].model = "claude-opus-4-7";
        const auto remedy = [&] {
            return scripted
                .result([](int, int, int rollout) { return said(rollout == 4 ? "other" : "right"); })
                .causes.at(0)
                .remedy;
        };
        CHECK_CONTAINS(remedy(), "Temperature has no effect");
        CHECK_CONTAINS(remedy(), "isoprobe calibrate");
        scripted.eval().pass_rates = {{"default", 0.8}};
        CHECK_CONTAINS(remedy(), "The suite's budget allows for this.");
    }
};

ISOPROBE_TEST(SignsTest)
#include "signs_test.moc"
