#include <fmt/format.h>

#include "engine/analysis/statistics/distributions.h"
#include "engine/base/random.h"
#include "engine/scoring/eval_baseline.h"
#include "tests/analysis/unlabelled_run.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class AgreementTest : public QObject {
    Q_OBJECT

    static ScriptedRun::Script always(const std::string& text) {
        return [text](int, int, int) { return said(text); };
    }

private slots:
    void a_reply_does_not_vote_for_itself() {
        const auto agreement = [](int equal) {
            return unlabelled(1, 3, 4)
                .result(
                    [&](int, int, int rollout) { return said(std::to_string(std::max(rollout, equal - 1))); })
                .routes[0]
                .agreement.mean;
        };
        QCOMPARE(agreement(1), 0.0);
        QCOMPARE(agreement(3), 0.75);
        QCOMPARE(agreement(4), 1.0);
        QVERIFY(!unlabelled(1, 3, 1).result(always("once")).routes[0].agreement.mean);
    }

    void each_route_weighs_the_same() {
        const EvalResult result =
            unlabelled(3, 2, 10).result([](int route, int, int rollout) -> std::optional<Reply> {
                if (route > 0 && rollout > 2) return std::nullopt;
                return said(route == 0 ? "many" : "few");
            });
        QCOMPARE(result.routes[0].agreement.mean, 0.0);
        QCOMPARE(result.routes[1].agreement.mean, 1.0);
    }

    void empty_replies_agree_with_nothing() {
        ScriptedRun scripted = unlabelled(1, 5, 5);
        scripted.eval().agreement_gates = {{"default", 0.5}};
        QCOMPARE(scripted.result(always("")).gate.verdict, Verdict::Fail);
        QCOMPARE(scripted.result(always("yes")).gate.verdict, Verdict::Pass);
    }

    void steady_new_answers_break_the_baseline_and_are_listed() {
        const ScriptedRun later = held_to_file_of(unlabelled(1, 30, 10).run(always("approved")));
        QCOMPARE(later.result(always("approved")).gate.verdict, Verdict::Pass);
        const EvalResult one =
            later.result([](int, int index, int) { return said(index == 4 ? "denied" : "approved"); });
        QCOMPARE(one.gate.verdict, Verdict::Fail);
        const ChangedCase& changed = one.routes[0].against_baseline.value().cases.at(0);
        QVERIFY(changed.index == 4 && changed.before == "approved" && changed.after == "denied");
        CHECK_TEXT(one.routes[0].labels.at(0).became.at(0).first, "denied");
    }

    void a_route_is_held_to_its_own_usual_replies() {
        const ScriptedRun later = held_to_file_of(unlabelled(3, 20, 10).run(
            [](int route, int, int) { return said(route == 2 ? "odd" : "usual"); }));
        const auto verdict_when = [&](const char* third) {
            return later.result([&](int route, int, int) { return said(route == 2 ? third : "usual"); })
                .routes[2]
                .verdict;
        };
        QCOMPARE(verdict_when("odd"), Verdict::Pass);
        QCOMPARE(verdict_when("odder"), Verdict::Fail);
    }

    void a_baseline_that_never_repeated_holds_nothing() {
        int serial = 0;
        const auto essay = [&](int, int, int) {
            return said(fmt::format("An essay that is never the same twice, number {}", ++serial));
        };
        const Run calibration = unlabelled(1, 20, 10).run(essay);
        QCOMPARE(analyse(calibration).evals[0].proposal.level, Level::Meaning);
        const EvalResult later = held_to_file_of(calibration).result(essay);
        QCOMPARE(later.gate.verdict, Verdict::Inconclusive);
        CHECK_CONTAINS(later.gate.reasons.at(0), "level: meaning");
    }

    void a_baseline_of_other_settings_or_none_is_no_pass() {
        ScriptedRun later = held_to_file_of(unlabelled(1, 20, 10).run(always("a")));
        later.eval().level = Level::Answer;
        QCOMPARE(later.result(always("a")).gate.verdict, Verdict::Inconclusive);
        later.eval().baseline.clear();
        CHECK_CONTAINS(later.result(always("a")).gate.reasons.at(0), "there is no file");
    }

    void a_noisy_field_does_not_hide_a_nested_one_that_moves() {
        Random random(1);
        double wrong = 0.01;
        const auto invoice = [&](int, int index, int) {
            return said(
                fmt::format("```json\n{{\"id\": {}, \"items\": [{{\"price\": {}}}, {{\"price\": 1}}]}}\n```",
                            random.next(), index * (random.uniform() < wrong ? 10 : 1) + 1));
        };
        const ScriptedRun later = held_to_file_of(unlabelled(2, 40, 10).run(invoice));
        QCOMPARE(later.result(invoice).gate.verdict, Verdict::Pass);
        wrong = 0.15;
        const EvalResult result = later.result(invoice);
        CHECK_CONTAINS(result.gate.reasons.at(0), "the answers changed: /items/*/price");
        const FieldResult& field = result.routes[0].fields.at(0);
        CHECK_NEAR(field.agreement.value(), 0.85, 0.05);
        CHECK_NEAR(field.baseline.value(), 0.99, 0.02);
    }

    void proposed_rules_let_harmless_differences_agree_and_no_others() {
        Random random(2);
        int factor = 1;
        const auto invoice = [&](int, int index, int) {
            return said(fmt::format("{{\"id\": {}, \"total\": {}.0{}}}", random.next(),
                                    factor * (100 + index), random.next() % 2));
        };
        ScriptedRun scripted = unlabelled(1, 20, 10);
        const Proposal proposal = scripted.result(invoice).proposal;
        QCOMPARE(proposal.level, Level::ParsedJson);
        QVERIFY(proposal.fields == (std::vector<FieldRule>{{.path = "/id", .ignored = true},
                                                           {.path = "/total", .tolerance = 0.01}}));
        proposal.apply_to(scripted.eval());
        QCOMPARE(scripted.result(invoice).routes[0].agreement.mean, 1.0);
        const ScriptedRun later = held_to_file_of(scripted.run(invoice));
        QCOMPARE(later.result(invoice).gate.verdict, Verdict::Pass);
        factor = 10;
        QCOMPARE(later.result(invoice).routes[0].agreement.mean, 0.0);
    }

    void a_wrong_answer_cannot_take_the_place_of_harmless_noise() {
        Random random(1);
        std::string stray = "Approve";
        const auto script = [&](int, int, int) { return said(random.uniform() < 0.15 ? stray : "approve"); };
        const ScriptedRun later = held_to_file_of(unlabelled(1, 20, 50).run(script));
        QCOMPARE(later.result(script).gate.verdict, Verdict::Pass);
        stray = "DENY";
        const EvalResult result = later.result(script);
        CHECK_CONTAINS(result.gate.reasons.at(0), "an answer that the baseline never had");
        CHECK_TEXT(result.routes[0].against_baseline.value().cases.at(0).after, "DENY");
    }

    void a_field_that_never_repeats_must_keep_its_type_and_hides_none_of_many() {
        Random random(1);
        bool has_id = true;
        int last = 5;
        const auto wide = [&](int, int, int) {
            std::string text = has_id ? fmt::format("{{\"zid\": \"{}\"", random.next()) : "{\"zid\": \"\"";
            for (int field = 100; field < 312; ++field)
                text += fmt::format(", \"f{}\": {}", field, field == 311 ? last : 0);
            return said(text + "}");
        };
        const ScriptedRun later = held_to_file_of(unlabelled(1, 6, 10).run(wide));
        QCOMPARE(later.result(wide).gate.verdict, Verdict::Pass);
        last = 50;
        CHECK_CONTAINS(later.result(wide).gate.reasons.at(0), aspect::other_fields);
        last = 5;
        has_id = false;
        CHECK_CONTAINS(later.result(wide).gate.reasons.at(0), "a value of /zid");
    }

    void cases_that_are_never_answered_do_not_spoil_the_baseline() {
        const auto script = [](int, int index, int) { return said(index < 3 ? "" : "yes"); };
        QCOMPARE(held_to_file_of(unlabelled(1, 20, 10).run(script)).result(script).gate.verdict,
                 Verdict::Pass);
    }

    void one_number_has_one_answer_however_it_is_spelt() {
        ScriptedRun scripted = unlabelled(1, 4, 4);
        scripted.eval().extract = "/total";
        scripted.eval().level = Level::Answer;
        const EvalResult result = scripted.result([](int, int, int rollout) {
            return said(rollout % 2 == 0 ? "{\"total\": 169}" : "{\"total\": 169.0}");
        });
        QCOMPARE(result.routes[0].stability, Stability::Stable);
    }

    void results_are_divided_by_label_and_by_group() {
        ScriptedRun scripted(1, 6, 2);
        scripted.eval().group = "language";
        for (int index = 0; index < 6; ++index) {
            scripted.eval().cases[index].expected = index < 4 ? "billing" : "refund";
            scripted.eval().cases[index].row =
                index % 2 == 0 ? "{\"language\": \"en\"}" : "{\"language\": \"de\"}";
        }
        const RouteResult route =
            scripted.result([](int, int index, int) { return said(index == 4 ? "refund" : "billing"); })
                .routes[0];
        const Slice& label = route.labels.at(0);
        QVERIFY(label.name == "refund" && label.rate() == 0.5 &&
                label.became.at(0) == std::pair(std::string("billing"), 2));
        QVERIFY(route.groups.at(0).name == "de" && route.groups[0].hits == 4 &&
                route.groups.at(1).rate() == 1);
    }

    // Fisher's tea-tasting table, and one whose chance is 1 / C(20, 10).
    void fishers_test_gives_the_published_values() {
        CHECK_NEAR(fisher_fewer(3, 4, 1, 4), 17.0 / 70, 1e-12);
        CHECK_NEAR(fisher_fewer(10, 10, 0, 10), 1.0 / 184756, 1e-15);
    }
};

ISOPROBE_TEST(AgreementTest)
#include "agreement_test.moc"
