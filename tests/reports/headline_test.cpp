// The headline, the short report, the charts' rows and the review's examples, on scripted runs.
#include "engine/report/document/headline.h"

#include <fmt/format.h>

#include "engine/base/random.h"
#include "engine/base/text.h"
#include "engine/report/document/histogram.h"
#include "engine/report/document/lane_data.h"
#include "engine/report/document/route_rows.h"
#include "engine/report/formats/ci_reports.h"
#include "engine/report/formats/text_report.h"
#include "engine/workflows/examples.h"
#include "tests/analysis/unlabelled_run.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class HeadlineTest : public QObject {
    Q_OBJECT

    static OpenedRun opened(Run run) {
        const auto analysis = std::make_shared<const Analysis>(analyse(run));
        return {.run = std::make_shared<const Run>(std::move(run)),
                .analysis = analysis,
                .own_analysis = analysis};
    }

    static ScriptedRun gated() {
        ScriptedRun scripted(3, 40, 20);
        scripted.eval().pass_rates = {{"default", 0.9}};
        return scripted;
    }

    /// Cases 0 to 3 were always flaky. The new backend of route b gets cases 20 to 39 wrong.
    static ScriptedRun::Script service(double new_backend) {
        return [new_backend, random = Random(new_backend > 0 ? 1 : 2)](int route, int index, int) mutable {
            const bool is_new = route == 1 && random.uniform() < new_backend;
            const bool slips = index < 4 && random.uniform() < 0.4;
            const char* usual = slips ? "slip" : "right";
            return said(is_new && index >= 20 ? "broken" : usual,
                        {{"model", "m"}, {"fingerprint", is_new ? "fp_new" : "fp_old"}});
        };
    }

    static std::string finding_of(const Run& run) {
        return headline_of(*run.suite, analyse(run).evals[0]).finding;
    }

private slots:
    void a_new_backend_leads_the_headline_the_rows_and_the_examples() {
        for (const double traffic : {0.4, 0.8}) {
            const OpenedRun run = in_context(opened(gated().run(service(traffic))),
                                             opened(gated().run(service(0))), {}, Texts::Shown, Depth::Full);
            const EvalResult& result = run.analysis->evals[0];
            const Headline headline = headline_of(*run.analysis->suite, result);
            QVERIFY2(headline.finding.starts_with("b fell from 96% to "), headline.finding.c_str());
            CHECK_CONTAINS(headline.finding, "A new backend, fp_new, serves ");
            CHECK_TEXT(headline.others, "a and c are within their budget.");
            CHECK_CONTAINS(headline.next_step, "\"fp_new\"");
            QCOMPARE(result.causes[0].detail.arms.size(), 2U);
            for (const Arm& arm : result.causes[0].detail.arms)
                QCOMPARE(4 * arm.changed > arm.total, arm.name == "fp_new");

            const LaneData rates = route_rate_lanes(run, 0, RateKind::PassRate);
            QVERIFY(rates.lanes[0].name == "b" && rates.lanes[0].sub_rows.size() == 2);
            for (const LaneData& other :
                 {attribution_lanes(*run.analysis, 0),
                  distribution_lanes(run, 0, Distribution::RolloutRates, RateKind::PassRate)}) {
                QVERIFY(std::ranges::equal(rates.lanes, other.lanes, {}, &Lane::name, &Lane::name));
                QVERIFY(
                    std::ranges::equal(rates.lanes, other.lanes, {}, &Lane::extra_lines, &Lane::extra_lines));
            }
            const std::vector<Example> examples =
                examples_of(run, result, rank_routes(*run.analysis->suite, result)[0], 100);
            QVERIFY(examples.size() >= 10);
            for (const Example& each : examples)
                CHECK_TEXT(each.before + " " + each.after + " " + each.backend, "right broken fp_new");
        }
    }

    void a_small_cause_is_not_blamed_for_a_large_failure() {
        const std::string finding = finding_of(gated().run([](int route, int index, int rollout) {
            if (route == 0 && index == 0 && rollout < 8) return Reply{.finish_reason = "content_filter"};
            return said(index >= 28 ? "wrong" : "right");
        }));
        CHECK_TEXT(finding, "a passes 69%, under its gate of 90%. It gets 12 cases wrong every time.");
    }

    void the_only_right_route_is_not_the_one_to_drop() {
        const Analysis analysis = analyse(gated().run(
            [](int route, int index, int) { return said(route < 2 && index >= 28 ? "wrong" : "right"); }));
        CHECK_CONTAINS(headline_of(*analysis.suite, analysis.evals[0]).finding,
                       "12 cases wrong every time, and c gets most of them right.");
        CHECK_TEXT(headline_of(*analysis.suite, analysis.evals[0]).others,
                   "b failed too. c is within its budget.");
        CHECK_CONTAINS(analysis.evals[0].causes.at(0).remedy, "the routes that pass most, such as c");
    }

    void every_bad_backend_is_named() {
        const Analysis analysis =
            analyse(gated().run([random = Random(1)](int route, int index, int) mutable {
                const auto backend = route == 0 ? random.next() % 3 : 0;
                return said(backend > 0 && index < 20 + int(backend) ? "wrong" : "right",
                            {{"fingerprint", "fp_" + std::to_string(backend)}});
            }));
        const Headline headline = headline_of(*analysis.suite, analysis.evals[0]);
        for (const char* backend : {"fp_0", "fp_1", "fp_2"}) {
            for (const std::string& sentence : {headline.finding, headline.next_step})
                QCOMPARE(sentence.find(backend) == std::string::npos, std::string(backend) == "fp_0");
        }
    }

    void a_change_is_not_blamed_if_routes_without_it_broke_alike() {
        const auto script = [](bool is_later) {
            return [is_later](int route, int index, int) {
                return said(is_later && index < 10 ? "wrong" : "right",
                            {{"model", "m"}, {"fingerprint", is_later && route == 1 ? "new" : "old"}});
            };
        };
        for (const Cause& cause : held_to_file_of(gated().run(script(false))).result(script(true)).causes)
            QCOMPARE(cause.kind, CauseKind::NotObservable);
    }

    void noise_that_mostly_wins_is_not_called_steady() {
        CHECK_TEXT(finding_of(gated().run([random = Random(1)](int route, int, int) mutable {
                       return said(route == 0 && random.uniform() < 0.7 ? "wrong" : "right");
                   })).substr(37),
                   "The cause is not known.");
    }

    void a_change_that_healthy_routes_had_too_is_not_blamed() {
        const auto script = [](bool is_later) {
            return [is_later](int route, int index, int) {
                return said(is_later && route == 2 && index < 10 ? "wrong" : "right",
                            {{"model", is_later ? "m-renamed" : "m"}});
            };
        };
        const Analysis analysis = analyse(held_to_file_of(gated().run(script(false))).run(script(true)));
        QCOMPARE(std::ranges::count(analysis.evals[0].causes, CauseKind::ModelVersion, &Cause::kind), 0);
        CHECK_TEXT(headline_of(*analysis.suite, analysis.evals[0]).finding,
                   "c fell from 100% to 75% correct. Likely cause: another backend.");
    }

    void names_the_field_that_went_wrong() {
        const auto script = [](int factor) {
            return [factor](int route, int index, int rollout) {
                return said(
                    fmt::format(R"({{"vendor": "v{}", "total": {}}})", index,
                                route == 1 && (index + rollout) % 5 == 0 ? factor * (index + 1) : index + 1));
            };
        };
        const Run run = held_to_file_of(unlabelled(2, 30, 20).run(script(1))).run(script(10));
        CHECK_TEXT(finding_of(run),
                   "b fell from 100% to 80% agreement on the field /total. The cause is not known.");
    }

    void a_missing_route_is_no_pass_and_has_no_cause() {
        const std::string finding = finding_of(gated().run([](int route, int, int rollout) {
            return route == 2 && rollout < 2 ? std::nullopt : std::optional(said("right"));
        }));
        CHECK_TEXT(finding, "c lacks 80 of 800 replies.");
    }

    void rounding_never_hides_a_difference() {
        CHECK_TEXT(round_percent(0.899, 0.9) + " " + round_percent(0.9, 0.899), "89.9% 90%");
        CHECK_TEXT(round_percent(0.89996, 0.9), "89.996%");
        CHECK_TEXT(round_percent(0.998) + " " + round_percent(0.002) + " " + round_percent(1),
                   "99.8% 0.2% 100%");
    }

    void the_short_report_fits_25_lines_when_everything_goes_wrong() {
        ScriptedRun scripted = held_to_file_of(gated().run(service(0)));
        scripted.suite.determinism.required = true;
        scripted.eval().case_floor = 0.5;
        scripted.eval().cases_left_out = 7;
        Random random(3);
        const Analysis analysis = analyse(scripted.run([&](int, int index, int) {
            const auto backend = random.next() % 4;
            return said(backend > 0 && index % 2 == 0 ? std::string(300, char('w' + backend)) : "right",
                        {{"model", "m"}, {"fingerprint", "fp_" + std::to_string(backend)}});
        }));
        const std::string text = text_report(analysis);
        QVERIFY2(std::ranges::count(text, '\n') <= 25, text.c_str());
        const std::string start = headline_of(*analysis.suite, analysis.evals[0]).finding.substr(0, 30);
        for (const std::string& report : {text, full_report(analysis), markdown_report(analysis)}) {
            CHECK_CONTAINS(report, start);
            CHECK_CONTAINS(report, "40 of the 47 cases");
        }
    }

    void no_bar_of_a_histogram_reaches_across_the_gate() {
        Random random(1);
        for (int draw = 0; draw < 2000; ++draw) {
            const int cases = 1 + static_cast<int>(random.next() % (draw % 2 == 0 ? 30 : 3000));
            const double gate = double(50 + random.next() % 51) / 100;
            std::vector<double> rates(50);
            for (double& rate : rates) rate = std::round(cases * (0.5 + 0.5 * random.uniform())) / cases;
            rates[0] = gate - 1e-6;  // as where a missing reply was filled in
            rates[1] = gate;
            int under = 0;
            for (const Bin& bin : histogram(rates, fitted_share_axis("", 0.5, 1), 1.0 / cases, gate)) {
                QVERIFY(bin.drawn.low < bin.drawn.high);
                QVERIFY(bin.span.high < gate ? bin.drawn.high <= gate
                                             : bin.span.low >= gate && bin.drawn.low >= gate);
                under += bin.span.high < gate ? bin.count : 0;
            }
            QCOMPARE(under, std::ranges::count_if(rates, [&](double rate) { return rate < gate; }));
        }
    }
};

ISOPROBE_TEST(HeadlineTest)
#include "headline_test.moc"
