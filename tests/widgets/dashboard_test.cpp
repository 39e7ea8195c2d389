#include <QAbstractItemModelTester>
#include <QAction>
#include <QApplication>
#include <QCheckBox>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QGraphicsView>
#include <QLabel>
#include <QProcess>
#include <QPushButton>
#include <QTabBar>
#include <QTableView>
#include <QTextBlock>
#include <QTextEdit>

#include "engine/base/files.h"
#include "tests/diagnose/planted_server.h"
#include "tests/support/mock_provider.h"
#include "tests/support/scripted_run.h"
#include "tests/support/test.h"
#include "widgets/charts/curve_chart.h"
#include "widgets/charts/lane_chart.h"
#include "widgets/main_window.h"
#include "widgets/pages/overview_page.h"
#include "widgets/theme.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class DashboardTest : public QObject {
    Q_OBJECT
    int argc_ = 1;
    char* argv_ = const_cast<char*>("dashboard");
    std::unique_ptr<QApplication> application_;

    template <class Widget>
    static Widget* named(QWidget& window, const QString& name) {
        for (QWidget* widget : window.findChildren<QWidget*>()) {
            if (widget->accessibleName() == name) return dynamic_cast<Widget*>(widget);
        }
        return nullptr;
    }
    static QString label(QWidget& window, const char* role) {
        return window.findChild<QLabel*>(role)->text();
    }
    static QAction* action(QWidget& window, const char* text) { return window.findChild<QAction*>(text); }

    static QStringList marked_pieces(const QTextEdit& view) {
        QStringList pieces;
        for (QTextBlock block = view.document()->begin(); block.isValid(); block = block.next()) {
            for (auto part = block.begin(); !part.atEnd(); ++part) {
                if (part.fragment().charFormat().background().color() == theme::mark)
                    pieces.append(part.fragment().text());
            }
        }
        return pieces;
    }

private slots:
    void initTestCase() {
        qputenv("QT_QPA_PLATFORM", "offscreen");
        application_ = std::make_unique<QApplication>(argc_, &argv_);
        theme::apply();
    }
    void cleanupTestCase() { application_.reset(); }

    void runs_a_suite_and_leads_from_the_verdict_to_the_word() {
        const Scratch scratch;
        const MockProvider same(echo), other([](const MockRequest&request) {
            return chat_reply(request.prompt == "c3" ? "<b>c3</b> no" : request.prompt, "m-2025");
        });
        MainWindow window;
        window.show();
        auto* table = named<QTableView>(window, "Cases by route");
        const QAbstractItemModelTester tester(table->model());
        QVERIFY(!action(window, "Run")->isEnabled());
        window.session().open(to_qt(
            write_echo_suite(scratch, same.route("us") + "," + same.route("ap") + "," + other.route("eu"), 4,
                             "rollouts: 5, pass_rate: 0.9")));
        QTRY_VERIFY(action(window, "Run")->isEnabled());
        QCOMPARE(same.requests(), 0);

        action(window, "Run")->trigger();
        QTRY_COMPARE(label(window, "verdict"), "Gate failed");
        QCOMPARE(label(window, "sentence"),
                 "us and ap gave the same bytes every time; eu repeats itself but differs.");
        const Lane& lane = named<LaneChart>(window, "Pass rate by region")->lanes().lanes.at(2);
        QVERIFY(lane.bar == 0.75 && lane.gate == 0.9);
        QCOMPARE(named<LaneChart>(window, "Variance distribution")->lanes().lanes.at(2).dots.at(0).count, 5);
        QVERIFY(named<QTextEdit>(window, "Divergence attribution")
                    ->toPlainText()
                    .contains("eu: Another model version"));

        table->setFocus();
        table->selectRow(2);
        QCOMPARE(table->model()->index(2, 4).data().toString(), "B ×5");
        QCOMPARE(marked_pieces(*named<QTextEdit>(window, "Variants")), (QStringList{"c3", "<b>c3</b>"}));
        for (auto* box : window.findChildren<QCheckBox*>()) box->setChecked(true);
        QCOMPARE(table->model()->rowCount(), 1);
    }

    void fills_in_live_and_cancels_without_loss() {
        const Scratch scratch;
        const MockProvider slow([](const MockRequest& request) {
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
            return echo(request);
        });
        MainWindow window;
        window.session().open(
            to_qt(write_echo_suite(scratch, slow.route("us", "concurrency: 1"), 3, "rollouts: 5000")));
        QTRY_VERIFY(action(window, "Run")->isEnabled());
        action(window, "Run")->trigger();
        QTRY_VERIFY(label(window, "sentence").startsWith("So far: us gave"));
        action(window, "Cancel")->trigger();
        QTRY_VERIFY(action(window, "Run")->isEnabled());
        QCOMPARE(label(window, "verdict"), "Inconclusive");

        const Analysis cancelled = *window.session().analysis();
        window.session().open(to_qt(cancelled.path));
        QTRY_VERIFY(!window.session().busy());
        QCOMPARE(window.session().analysis()->evals[0].routes[0].ok, cancelled.evals[0].routes[0].ok);
        QVERIFY(!action(window, "Run")->isEnabled());
    }

    void calibrates_by_dragging_and_then_finds_the_breach() {
        const Scratch scratch;
        std::atomic<bool> upgraded = false;
        const MockProvider provider([&](const MockRequest& request) {
            const bool wrong = (request.prompt == "c1" && request.repeat % 2 == 0) ||
                               (upgraded && request.prompt.size() == 2);
            return chat_reply(wrong ? "no" : request.prompt, upgraded ? "m-2" : "m-1");
        });
        const std::string suite =
            write_echo_suite(scratch, provider.route("us", "concurrency: 1"), 20, "rollouts: 12");
        MainWindow window;
        window.resize(1280, 720);
        window.show();
        const auto run = [&] {
            QTRY_VERIFY(action(window, "Run")->isEnabled());
            action(window, "Run")->trigger();
            QTRY_VERIFY_WITH_TIMEOUT(!window.session().busy(), 60'000);
        };
        window.session().open(to_qt(suite));
        run();
        named<QTabBar>(window, "Pages")->setCurrentIndex(1);
        auto* gate = named<QDoubleSpinBox>(window, "Gate");
        QCOMPARE(gate->value(), 0.93);
        QCOMPARE(label(window, "false alarms"), "0.2%");  // 0.00239 by SciPy

        QWidget* plot =
            named<LaneChart>(window, "Rollout pass rates")->findChild<QGraphicsView*>()->viewport();
        QTest::qWait(50);
        QTest::mouseClick(plot, Qt::LeftButton, {}, QPoint(plot->width() - 2, plot->height() / 2));
        QCOMPARE(gate->value(), 1.0);
        QCOMPARE(label(window, "drop caught"), "fails as it is");
        gate->setValue(0.9);
        for (auto* button : window.findChildren<QPushButton*>()) {
            if (button->text() == "Write to suite") button->click();
        }
        CHECK_CONTAINS(read_file(suite), "rollouts: 10, pass_rate: 0.90}");

        upgraded = true;
        run();
        named<QTabBar>(window, "Pages")->setCurrentIndex(2);
        QTRY_VERIFY(
            named<QTextEdit>(window, "Comparison")->toPlainText().contains("us reported model: m-1 → m-2"));
        QCOMPARE(named<QTableView>(window, "Runs")->model()->index(1, 3).data().toString(),
                 "fail, first breach");
    }

    void diagnoses_at_a_click_and_opens_the_evidence() {
        const Scratch scratch;
        const PlantedServer busy({.logprobs = true, .under_load = 1}, 1);
        MainWindow window;
        window.resize(1280, 720);
        window.show();
        window.session().open(to_qt(write_echo_suite(
            scratch, "{name: '<b>eu', model: m, url: '" + busy.url() + "'}", 3, "rollouts: 2")));
        QTRY_VERIFY(action(window, "Run")->isEnabled());
        named<QPushButton>(window, "Diagnose")->click();
        QTRY_VERIFY(named<QPushButton>(window, "Start") != nullptr && !window.session().busy());
        QVERIFY(label(window, "budget").startsWith("Budget: at most"));
        QCOMPARE(busy.requests(), 0);

        named<QPushButton>(window, "Start")->click();
        QTRY_VERIFY_WITH_TIMEOUT(!window.session().busy(), 120'000);
        auto* attribution = named<QTextEdit>(window, "Divergence attribution");
        QVERIFY(attribution->toPlainText().startsWith("● <b>eu: Load changes the reply"));
        QTextCursor title = attribution->document()->find("Load changes");
        title.movePosition(QTextCursor::Left, QTextCursor::MoveAnchor, 3);
        QTest::mouseClick(attribution->viewport(), Qt::LeftButton, {},
                          attribution->cursorRect(title).center() + QPoint(30, 0));
        QCOMPARE(marked_pieces(*named<QTextEdit>(window, "Evidence")), (QStringList{"right", "other"}));
        const std::vector<Lane>& arms = named<LaneChart>(window, "Arms")->lanes().lanes;
        QVERIFY(arms.at(0).name == "alone" && !arms[0].bar && arms.at(1).bar > 0.5);
    }

    void draws_where_long_replies_part() {
        OverviewPage page;
        const Run run = ScriptedRun(1, 1, 2).run(
            [](int, int, int rollout) { return said(std::string(200, 'x') + std::to_string(rollout)); });
        page.show_analysis(std::make_shared<Analysis>(analyse(run)), Session::Phase::Done);
        named<QComboBox>(page, "Distribution of")->setCurrentText("Where replies part");
        const QList<QPointF>& points =
            named<CurveChart>(page, "Where replies part")->curves().curves.at(0).points;
        QCOMPARE(points.last(), QPointF(204, 0));
        QCOMPARE(points[points.size() - 2], QPointF(200, 1));
    }

    void shows_a_bad_file_as_one_message() {
        const Scratch scratch;
        MainWindow window;
        window.session().open(to_qt(scratch.write("bad.yml", "<img>: 1")));
        QTRY_VERIFY(label(window, "error").contains("bad.yml:1: unknown key \"<img>\""));
        for (const QLabel* each : window.findChildren<QLabel*>()) QCOMPARE(each->textFormat(), Qt::PlainText);
    }

    void makes_a_difference_in_white_space_visible() {
        OverviewPage page;
        const Run run = ScriptedRun(1, 1, 2).run(
            [](int, int, int rollout) { return said(rollout == 0 ? "a b" : "a\nb"); });
        page.show_analysis(std::make_shared<Analysis>(analyse(run)), Session::Phase::Done);
        QCOMPARE(marked_pieces(*named<QTextEdit>(page, "Variants")), (QStringList{"a·b", "a↵\u2028b"}));
    }

    void exports_a_png_with_no_display() {
        const Scratch scratch;
        const QString png = to_qt(scratch.path("d.png"));
        const auto exported = [&](const QString& run, const QString& file) {
            QProcess process;
            process.setProcessEnvironment(QProcessEnvironment());
            process.start(to_qt(program_path("isoprobe-gui")), {run, "--export", file, "--size", "1280x720"});
            process.waitForFinished();
            return process.exitCode();
        };
        const QString run = to_qt(scratch.path("r.isoprobe"));
        QFile::copy(to_qt(source_path("tests/store/format-1.isoprobe")), run);
        QCOMPARE(exported(run, png), 0);
        const QImage image(png);
        QCOMPARE(image.size(), QSize(2560, 1440));
        int bar_pixels = 0;  // the charts must have been laid out and drawn
        for (int y = 0; y < image.height(); y += 4) {
            for (int x = 0; x < image.width(); x += 4)
                bar_pixels += int{image.pixelColor(x, y) == theme::route_colour(1)};
        }
        QVERIFY(bar_pixels > 500);
        QCOMPARE(exported(run, png + ".bmp"), 2);
        QCOMPARE(exported(png, png), 2);
    }
};

ISOPROBE_TEST(DashboardTest)
#include "dashboard_test.moc"
