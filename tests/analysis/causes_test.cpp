#include "engine/base/random.h"
#include "engine/base/text.h"
#include "tests/support/scripted_run.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class CausesTest : public QObject {
    Q_OBJECT

    /// "cause:routes" for each cause.
    static std::string causes(const ScriptedRun& scripted, const ScriptedRun::Script& script) {
        std::vector<std::string> found;
        for (const Cause& cause : scripted.result(script).causes)
            found.push_back(name_of(cause.kind) + ":" + join(route_names(scripted.suite, cause.routes), ""));
        return join(found, " ");
    }

    static Reply chose(const std::string& token, double logprob, double rival) {
        Reply reply = said(token);
        reply.logprobs = {{{token, logprob}, {{token, logprob}, {"rival", rival}}}};
        return reply;
    }

    /// The attribute and the flakiness each keep their state from one rollout to the next with this chance.
    static bool blames_idle_attribute(int seed, double persistence) {
        Random random(seed);
        bool second = false;
        bool flaky = false;
        return causes({1, 1 + seed % 3 * 10, 20},
                      [&](int, int index, int) {
                          if (index == 0 || persistence == 0) {
                              if (random.uniform() >= persistence) second = random.uniform() < 0.4;
                              if (random.uniform() >= persistence) flaky = random.uniform() < 0.4;
                          }
                          return said(flaky && random.uniform() < 0.5 ? "other" : "right",
                                      {{"fingerprint", second ? "y" : "x"}});
                      })
            .starts_with("hidden-routing");
    }

private slots:
    void attributes_alone_are_no_cause() {
        CHECK_TEXT(causes({2, 5, 6},
                          [](int route, int, int rollout) {
                              return said("right", {{"model", std::to_string(route + rollout)}});
                          }),
                   "");
    }

    void the_model_wins_over_the_prompt_and_the_prompt_over_the_backend() {
        const auto third_differs = [](const std::string& model, int prompt_tokens) {
            return causes({3, 5, 6}, [&](int route, int, int) {
                Reply reply = route == 2 ? said("other", {{"model", model}, {"fingerprint", "y"}})
                                         : said("right", {{"model", "m"}, {"fingerprint", "x"}});
                reply.prompt_tokens = route == 2 ? prompt_tokens : 10;
                return reply;
            });
        };
        CHECK_TEXT(third_differs("m2", 12), "model-version:c");
        CHECK_TEXT(third_differs("m", 12), "prompt-template:c");
        CHECK_TEXT(third_differs("m", 10), "backend:c");
    }

    void without_a_majority_neither_route_is_blamed() {
        CHECK_TEXT(causes({2, 5, 6}, [](int route, int, int) { return said(std::to_string(route)); }),
                   "backend:ab");
    }

    void the_backend_is_not_blamed_for_what_the_suite_or_silence_leaves_open() {
        ScriptedRun scripted(3, 5, 6);
        CHECK_TEXT(
            causes(scripted, [](int route, int, int) { return said(route == 2 ? "ri" : "right", {}); }),
            "not-observable:c");
        scripted.suite.routes[2].sampling.values["max_tokens"] = "1";
        CHECK_TEXT(causes(scripted, [](int route, int, int) { return said(route == 2 ? "ri" : "right"); }),
                   "request-parameters:c");
    }

    void sampling_needs_a_token_below_the_top_or_a_request_that_allows_it() {
        ScriptedRun scripted(1, 5, 6);
        const auto plain = [](int, int, int rollout) { return said(std::to_string(rollout % 2)); };
        const auto greedy = [](int, int, int rollout) {
            return chose(std::to_string(rollout % 2), -0.69, -0.70);
        };
        CHECK_TEXT(causes(scripted,
                          [](int, int, int rollout) { return chose(std::to_string(rollout % 2), -2, -1); }),
                   "sampling:a");
        CHECK_TEXT(causes(scripted, plain), "not-observable:a");
        CHECK_TEXT(causes(scripted, greedy), "not-observable:a");
        scripted.eval().sampling.values["temperature"] = "0.7";
        CHECK_TEXT(causes(scripted, plain), "sampling:a");
    }

    void finds_a_second_backend_behind_one_route() {
        for (const double share : {0.2, 0.5}) {
            for (const double noise : {0.0, 0.05}) {
                Random random(3);
                CHECK_TEXT(causes({1, 40, 10},
                                  [&](int, int, int) {
                                      const bool second = random.uniform() < share;
                                      return said(second || random.uniform() < noise ? "other" : "right",
                                                  {{"fingerprint", second ? "y" : "x"}});
                                  }),
                           "hidden-routing:a");
            }
        }
    }

    void says_when_a_value_changed_only_once() {
        const EvalResult result = ScriptedRun(1, 10, 10).result([](int, int index, int rollout) {
            return said(rollout >= 4 && index < 5 ? "other" : "right",
                        {{"model", rollout >= 4 ? "new" : "old"}, {"fingerprint", rollout >= 4 ? "y" : "x"}});
        });
        QCOMPARE(result.causes.at(0).kind, CauseKind::ModelVersion);
        CHECK_CONTAINS(result.causes[0].evidence, "from \"old\" to \"new\"");
        CHECK_CONTAINS(result.causes[0].evidence, "also split by fingerprint");
    }

    void an_idle_attribute_is_rarely_blamed_even_when_both_come_in_spells() {
        // In 3,000 seeds they are blamed in 0.1% and 2.6%. The limits are 2.3 standard deviations above that.
        for (const auto& [persistence, most] : {std::pair{0.0, 2}, {0.8, 14}}) {
            int blamed = 0;
            for (int seed = 0; seed < 300; ++seed) blamed += int{blames_idle_attribute(seed, persistence)};
            QVERIFY2(blamed <= most, qPrintable(QString::number(blamed)));
        }
    }

    void a_value_unique_to_each_reply_explains_nothing() {
        CHECK_TEXT(causes({1, 20, 10},
                          [](int, int index, int rollout) {
                              return said(std::to_string(rollout % 2),
                                          {{"fingerprint", std::to_string(index * 100 + rollout)}});
                          }),
                   "not-observable:a");
    }

    void format_only_stands_beside_another_cause() {
        CHECK_TEXT(causes({1, 3, 4},
                          [](int, int, int rollout) {
                              return said(rollout == 1 ? "```json\n{\"a\": 1.0}\n```" : "{\"a\":1}");
                          }),
                   "format-only:a");
    }

    void repeated_ids_suggest_a_cache_unless_all_cases_share_them() {
        const auto with_ids = [](bool by_case) {
            return causes({1, 5, 4}, [&](int, int index, int) {
                return Reply{.text = "right", .id = by_case ? std::to_string(index) : "id"};
            });
        };
        CHECK_TEXT(with_ids(true), "response-cache:a");
        CHECK_TEXT(with_ids(false), "");
    }
};

ISOPROBE_TEST(CausesTest)
#include "causes_test.moc"
