// Equal replies verify determinism only if they are whole answers, and draws of their own.
#include "engine/base/random.h"
#include "tests/support/scripted_run.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class UsableRepliesTest : public QObject {
    Q_OBJECT

    static ScriptedRun required(int cases = 30, int rollouts = 5) {
        ScriptedRun scripted(1, cases, rollouts);
        scripted.suite.determinism.required = true;
        return scripted;
    }
    static std::string reasons(const EvalResult& result) {
        return result.gate.verdict == Verdict::Inconclusive ? result.gate.reasons.at(0)
                                                            : name_of(result.gate.verdict);
    }
    static Reply with_id(const std::string& id) { return {.text = "right", .id = id}; }

private slots:
    void a_case_with_no_whole_answer_verifies_nothing() {
        for (const auto& kind : std::vector<std::pair<Reply, std::string>>{
                 {{.text = " \n"}, "5 empty"},
                 {{.text = "I can't.", .finish_reason = "refusal"}, "5 refused"},
                 {{.text = "Blocked.", .finish_reason = "content_filter"}, "5 filtered"},
                 {{.text = "Well, the", .finish_reason = "length"}, "5 cut off"}}) {
            const EvalResult result = required().result(
                [&](int, int index, int) { return index == 7 ? kind.first : said("right"); });
            CHECK_CONTAINS(reasons(result),
                           "a has 1 case with under two usable replies (of its replies, " + kind.second);
            QVERIFY(!result.routes[0].new_case_bound);
        }
        CHECK_TEXT(reasons(required().result([](int, int, int) { return Reply{.tool_calls = "[{}]"}; })),
                   "pass");
        CHECK_TEXT(reasons(required().result([](int, int index, int rollout) {
                       return said(index + rollout == 0 ? "" : "right");
                   })),
                   "fail");
    }

    void replayed_replies_are_one_draw_for_the_gate_and_the_calibration() {
        ScriptedRun scripted(1, 30, 5);
        scripted.eval().pass_rates["default"] = 0.9;
        scripted.eval().cases[1].messages = scripted.eval().cases[0].messages;
        const EvalResult result =
            scripted.result([](int, int index, int) { return with_id(std::to_string(std::max(index, 1))); });
        CHECK_TEXT(reasons(result), "a lacks 120 of 150 replies (a cache replayed 120)");
        QVERIFY(!result.calibration.gate && result.causes.at(0).kind == CauseKind::ResponseCache);

        const EvalResult some = required().result([](int, int index, int rollout) {
            return with_id(std::to_string(index < 3 ? index : 10 * index + rollout));
        });
        QCOMPARE(some.routes[0].replayed, 12);
        QCOMPARE(some.gate.verdict, Verdict::Inconclusive);
    }

    void a_constant_id_or_a_small_pool_is_no_cache() {
        CHECK_TEXT(reasons(required(2).result([](int, int, int) { return with_id("chatcmpl-1"); })), "pass");
        Random random(1);
        for (int trial = 0; trial < 300; ++trial) {
            const auto pooled = [&](int, int, int) { return with_id(std::to_string(random.next() % 1000)); };
            QCOMPARE(required(2 + trial % 30, 3).result(pooled).routes[0].replayed, 0);
        }
    }

    void only_cache_hits_say_nothing_about_cold_prompts() {
        const auto cached = [](const std::function<int(int, int)>& tokens) {
            return required().result([&](int, int index, int rollout) {
                return Reply{.text = "right", .prompt_tokens = 2000, .cached_tokens = tokens(index, rollout)};
            });
        };
        CHECK_CONTAINS(reasons(cached([](int, int) { return 1999; })), "says nothing about cold prompts");
        CHECK_CONTAINS(
            reasons(cached([](int index, int rollout) { return index + rollout == 0 ? 0 : 1992; })),
            "on 29 of 30 cases");
        CHECK_TEXT(reasons(cached([](int, int rollout) { return rollout == 0 ? 0 : 1999; })), "pass");
        // A system prompt that all cases share.
        CHECK_TEXT(reasons(cached([](int, int rollout) { return rollout == 0 ? 1952 : 1999; })), "pass");
        CHECK_TEXT(reasons(cached([](int, int) { return 1024; })), "pass");
        CHECK_TEXT(reasons(cached([](int index, int rollout) { return index + rollout == 0 ? 0 : 1920; })),
                   "pass");
        CHECK_CONTAINS(reasons(cached([](int index, int) { return 1900 + index; })), "on 29 of 30 cases");
        QCOMPARE(cached([](int index, int rollout) { return index < 10 && rollout == 0 ? 0 : 1999; })
                     .routes[0]
                     .new_case_bound.value(),
                 0.3);
    }

    void sampling_needs_a_seed_that_is_sent() {
        const auto under = [](const Sampling& sampling, const std::string& api = "openai") {
            ScriptedRun scripted = required();
            scripted.eval().sampling = sampling;
            scripted.suite.routes[0].api = api;
            return reasons(scripted.result([](int, int, int) { return said("right"); }));
        };
        CHECK_CONTAINS(under({{{"temperature", "0.2"}}}), "samples at temperature 0.2 with no seed");
        CHECK_CONTAINS(under({}), "no temperature and no seed");
        CHECK_CONTAINS(under({{{"temperature", "1"}, {"seed", "-1"}}}), "with no seed");
        CHECK_CONTAINS(under({{{"temperature", "1"}, {"seed", "7"}}}, "anthropic"), "with no seed");
        CHECK_TEXT(under({{{"temperature", "1"}, {"seed", "0"}}}), "pass");
        CHECK_TEXT(under({{{"temperature", "1"}, {"top_k", "1"}}}), "pass");
    }
};

ISOPROBE_TEST(UsableRepliesTest)
#include "usable_replies_test.moc"
