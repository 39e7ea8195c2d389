#include <QAbstractItemModelTester>
#include <QTabBar>
#include <QTableView>

#include "tests/support/mock_provider.h"
#include "tests/widgets/driver.h"
#include "widgets/charts/chart.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class DashboardTest : public GuiTest {
    Q_OBJECT

private slots:
    void one_selection_leads_from_a_bar_to_the_raw_request() {
        const Scratch scratch;
        const MockProvider same(echo), other([](const MockRequest&request) {
            return chat_reply(request.prompt == "c3" ? "<b>c3</b> no" : request.prompt, "m-2025");
        });
        Driver window;
        QVERIFY(!window.can("Run"));
        window.open_file(write_echo_suite(scratch,
                                          same.route("us") + "," + same.route("ap") + "," + other.route("eu"),
                                          4, "rollouts: 5, pass_rate: 0.9"));
        const QAbstractItemModelTester tester(window.find<QTableView>("Cases by route").model());
        QCOMPARE(same.requests(), 0);

        window.trigger("Run");
        window.settle();
        QCOMPARE(window.label("verdict"), "Gate failed");
        QCOMPARE(
            window.label("sentence"),
            R"(eu passes 75%, under its gate of 90%. Likely cause: the reported model is "m-2025" against "m-2026".)");
        const Lane lane = window.lanes("Pass rate by region").lanes().lanes.at(0);
        QVERIFY(lane.bar == 0.75 && lane.gate == 0.9 && lane.name == "eu");
        QVERIFY(lane.meaning.starts_with("15 of 20 scored replies passed."));
        QCOMPARE(window.lanes("Variance distribution").lanes().lanes.at(0).bins.at(0).meaning,
                 "5 rollouts passed 75.0% of the cases.");
        CHECK_TEXT(window.lanes("Divergence attribution").lanes().lanes.at(0).segments.at(0).name,
                   "model version");
        QVERIFY(!window.shows("Guard"));

        window.click_chart("Pass rate by region", 0.5, 0.2);
        CHECK_TEXT(window.rows_of("Cases by route"),
                   "Case|Variants|Passed|us|ap|eu\n3  c3|2|10 of 15|A ×5|A ×5|B ×5\n");
        QVERIFY(window.label("filter").startsWith("Filtered to 1 of 4 cases: those that eu failed"));
        QCOMPARE(pieces_on(window.find("Variants"), theme::mark), (QStringList{"c3", "<b>c3</b>"}));
        window.click_link("Variants", "diff");
        QCOMPARE(pieces_on(window.find("Variants"), theme::added), (QStringList{"<b>", "</b>·no"}));
        window.click("Requests…");
        window.settle();
        QVERIFY(window.text_of("Raw bytes").contains(R"("content":"c3")"));
        window.find<QTabBar>("Part").setCurrentIndex(1);
        QVERIFY(window.text_of("Raw bytes").contains("m-2025"));  // of the selected route
        window.click("Close");

        window.press(Qt::Key_Escape);
        QCOMPARE(window.find<QTableView>("Cases by route").model()->rowCount(), 4);
    }

    void searches_replies_and_filters_by_what_served_them() {
        const Scratch scratch;
        const MockProvider provider([](const MockRequest& request) {
            return chat_reply(request.prompt == "c2" && request.repeat == 1 ? "Ärger" : request.prompt,
                              request.prompt == "c4" ? "m-new" : "m");
        });
        Driver window;
        window.open_file(
            run_suite_at(write_echo_suite(scratch, provider.route("us"), 4, "rollouts: 3"), "r.isoprobe"));
        const auto cases = [&] {
            window.settle();
            const QAbstractItemModel& model = *window.find<QTableView>("Cases by route").model();
            QString names;
            for (int row = 0; row < model.rowCount(); ++row)
                names += model.index(row, 0).data().toString()[0];
            return names;
        };
        window.press(Qt::Key_F, Qt::ControlModifier);
        QTest::keyClicks(QApplication::focusWidget(), "RGER");
        QCOMPARE(cases(), "2");
        window.click("Show all");
        window.click("More filters");
        window.choose("Served with", "model: m-new");
        QCOMPARE(cases(), "4");
        window.type("Slower than", "3000000");
        QCOMPARE(cases(), "");
        window.click("Show all");
        window.click("More filters");
        window.choose("Show", "Outputs differ");
        QCOMPARE(cases(), "2");
    }

    void pauses_cancels_and_resumes_without_loss() {
        const Scratch scratch;
        std::atomic<bool> slow = true;
        const MockProvider provider([&](const MockRequest& request) {
            std::this_thread::sleep_for(std::chrono::milliseconds(slow ? 100 : 0));
            const bool refuses = request.prompt == "c1" && request.repeat == 0;
            return refuses ? HttpResponse{429, {{"retry-after-ms", "1"}}, "{}"} : echo(request);
        });
        const std::string suite = write_echo_suite(scratch, provider.route("us", "concurrency: 1"), 3,
                                                   "rollouts: 400, pass_rate: 1");
        std::string run;
        {
            Driver window;
            window.open_file(suite);
            window.trigger("Run");
            window.wait_for([&] { return window.label("sentence").startsWith("So far: us gave"); },
                            "a live view");
            window.trigger("Pause");
            QCOMPARE(window.label("verdict"), "Paused");
            // The request under way ends and is stored, and no other is sent.
            window.wait_for(
                [&] { return window.session().analysis()->evals[0].routes[0].ok == provider.requests() - 1; },
                "the last reply");
            QTRY_VERIFY(window.shows("⚠ throttled ×1 · paused"));
            const int sent = provider.requests();
            QTest::qWait(300);
            QVERIFY(provider.requests() <= sent + 1);
            window.trigger("Resume");
            window.wait_for([&] { return provider.requests() > sent + 2; }, "more requests");
            window.trigger("Cancel");
            window.settle();
            QCOMPARE(window.label("verdict"), "Inconclusive");
            run = window.session().analysis()->path;
            window.trigger("Resume");
            window.wait_for([&, before = provider.requests()] { return provider.requests() > before + 1; },
                            "a second session");
        }
        slow = false;
        Driver window;
        window.find<QTableView>("Recent files").selectRow(0);
        QTest::keyClick(&window.find<QTableView>("Recent files"), Qt::Key_Return);
        window.settle();
        CHECK_TEXT(window.session().analysis()->path, run);
        window.trigger("Resume");
        window.settle();
        QCOMPARE(window.label("verdict"), "Gate passed");
        QCOMPARE(window.session().analysis()->evals[0].routes[0].ok, 1200);
        QVERIFY(provider.requests() <= 1203);  // one refusal, and one dropped at each stop
    }

    void shows_a_baseline_in_every_view_and_keeps_it_over_a_reload() {
        const Scratch scratch;
        std::atomic<bool> upgraded = false;
        const MockProvider provider([&](const MockRequest& request) {
            return chat_reply(upgraded && request.prompt == "c2" ? "no" : request.prompt,
                              upgraded ? "m-2" : "m-1");
        });
        const std::string suite =
            write_echo_suite(scratch, provider.route("us"), 4, "rollouts: 6, pass_rate: 0.9");
        const std::string good = run_suite_at(suite, "z.isoprobe");
        upgraded = true;
        Driver window;
        window.open_file(run_suite_at(suite, "a.isoprobe"));
        window.answer_with_file(good);
        window.trigger("Compare with a baseline");
        window.settle();
        window.press(Qt::Key_F5);
        window.settle();
        QCOMPARE(window.lanes("Pass rate by region").lanes().lanes.at(0).baseline, 1.0);
        QCOMPARE(window.lanes("Variance distribution").lanes().lanes.at(0).baseline_bins.at(0).count, 6);
        QCOMPARE(
            window.label("sentence"),
            R"(us fell from 100% to 75% correct. Likely cause: the reported model is "m-2" and was "m-1".)");
        window.choose("Show", "Changed");
        CHECK_TEXT(window.rows_of("Cases by route"),
                   "Case|Variants|Passed|Change|us\n2  c2|1|0 of 6|▼ 100|A ×6\n");
        QVERIFY(window.text_of("Variants").contains("new") &&
                window.text_of("Variants").contains("Only in the baseline: 6 replies\nc2"));
        window.turn_to("Regions");
        QVERIFY(window.text_of("Causes").contains("us reported model: m-1 → m-2"));
        CHECK_CONTAINS(window.rows_of("Compatibility matrix"), "100.0%, was 100.0%");
        window.turn_to("Calibrate");
        QCOMPARE(window.lanes("Rollout pass rates").lanes().lanes.at(0).baseline_bins.size(), 1U);
        window.turn_to("History");
        CHECK_CONTAINS(window.rows_of("Runs"), "fail, first breach|75.0%");
        QVERIFY(window.text_of("Comparison").contains("From always passing to always failing: 2."));
        const std::vector<Point> trend =
            std::get<CurveData>(window.find<Chart>("Trend").shown()).curves.at(0).points;
        QVERIFY(trend.size() == 2 && trend[0].x < trend[1].x && trend[0].y == 1 && trend[1].y == 0.75);
    }

    void draws_where_long_replies_diverge() {
        const Scratch scratch;
        const MockProvider provider([](const MockRequest& request) {
            return chat_reply(std::string(200, 'x') + std::to_string(request.repeat));
        });
        Driver window;
        window.open_file(
            run_suite_at(write_echo_suite(scratch, provider.route("us"), 1, "rollouts: 2"), "r.isoprobe"));
        window.choose("Distribution of", "Where replies diverge");
        const std::vector<Point> points =
            std::get<CurveData>(window.find<Chart>("Variance distribution").shown()).curves.at(0).points;
        QCOMPARE(points.back(), (Point{204, 0}));
        QCOMPARE(points[points.size() - 2], (Point{200, 1}));
        window.choose("Distribution of", "Pass rates");
    }

    void imports_a_dropped_log() {
        const Scratch scratch;
        Driver window;
        window.drop(
            {scratch.write("log.csv", "question,where,output\nq1,us,a\nq1,us,a\nq1,eu,a\nq1,eu,b\n")});
        CHECK_CONTAINS(window.rows_of("Preview"), "question|where|output → output\nq1|us|a");
        window.choose("Column of case", "question");
        window.choose("Column of route", "where");
        window.type("Extract", "(");
        window.click("Import");
        QVERIFY(!window.label("error").isEmpty());
        window.type("Extract", "");
        window.click("Import");
        window.settle();
        CHECK_TEXT(window.rows_of("Cases by route"), "Case|Variants|us|eu\nq1|2|A ×2|A ×1, B ×1\n");
    }
};

ISOPROBE_TEST(DashboardTest)
#include "dashboard_test.moc"
