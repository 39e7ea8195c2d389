#include <QAccessible>
#include <QComboBox>
#include <QHeaderView>
#include <QMessageBox>
#include <QPlainTextEdit>
#include <QScrollBar>
#include <QSplitter>
#include <QTableView>
#include <cmath>

#include "engine/base/files.h"
#include "engine/suite/suite_draft.h"
#include "tests/support/mock_provider.h"
#include "tests/widgets/driver.h"
#include "widgets/charts/chart.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class DesktopTest : public GuiTest {
    Q_OBJECT

    /// WCAG 2's ratio.
    static double contrast(const QColor& first, const QColor& second) {
        const auto light = [](const QColor& colour) {
            const auto linear = [](double part) {
                return part <= 0.04045 ? part / 12.92 : std::pow((part + 0.055) / 1.055, 2.4);
            };
            return 0.2126 * linear(colour.redF()) + 0.7152 * linear(colour.greenF()) +
                   0.0722 * linear(colour.blueF()) + 0.05;
        };
        return std::max(light(first) / light(second), light(second) / light(first));
    }

    static bool is_a_control(const QWidget& widget) {
        const bool inner = dynamic_cast<QComboBox*>(widget.parentWidget()) != nullptr ||
                           widget.focusProxy() != nullptr ||
                           widget.parentWidget()->inherits("QAbstractSpinBox") ||
                           widget.parentWidget()->inherits("QLineEdit");
        return widget.isVisible() && widget.isEnabled() && !inner &&
               (widget.focusPolicy() & Qt::TabFocus) != 0;
    }

private slots:
    void every_page_fits_and_every_control_has_a_name_and_is_reached_by_tab() {
        Driver window;
        window.click("Sample incident");
        window.settle();
        QCOMPARE(QApplication::focusWidget()->accessibleName(), "Cases by route");
        QCOMPARE(Workspace::pages().size(), 6U);
        for (int view = 0; view < window.workspace().count(); ++view) {
            const int page = Workspace::page_of(view);
            window.press(static_cast<Qt::Key>(Qt::Key_1 + page), Qt::ControlModifier);
            const auto& views = Workspace::pages()[page].views;
            if (view != views[0].first) window.turn_to(views[view - views[0].first].second);
            window.settle();
            QCOMPARE(window.workspace().currentIndex(), view);
            QVERIFY(window.minimumSizeHint().width() <= 1280 && window.minimumSizeHint().height() <= 720);
            QSet<QWidget*> reached;
            for (int press = 0; press < 150; ++press) {
                reached.insert(QApplication::focusWidget());
                window.press(Qt::Key_Tab);
            }
            for (QWidget* widget : window.findChildren<QWidget*>()) {
                if (!is_a_control(*widget)) continue;
                const QString name = widget->accessibleName() + widget->property("text").toString();
                QVERIFY2(!name.isEmpty(), widget->metaObject()->className());
                QVERIFY2(reached.contains(widget), qPrintable(name));
            }
        }
    }

    void colours_are_legible_in_both_themes() {
        for (const theme::Mode mode : {theme::Mode::Dark, theme::Mode::Light}) {
            theme::apply(mode);
            QVERIFY(
                !qApp->styleSheet().contains('$'));  // Qt drops every rule after a colour that has no value
            for (const Colour text :
                 {theme::ink, theme::muted, theme::accent, theme::good, theme::doubt, theme::bad}) {
                for (const Colour ground : {theme::paper, theme::backdrop, theme::selection})
                    QVERIFY(contrast(text, ground) >= 4.5);
            }
            for (const Colour ground : {theme::mark, theme::added, theme::removed, theme::variant_colour(1),
                                        theme::variant_colour(5)})
                QVERIFY(contrast(theme::ink, ground) >= 4.5);
            QSet<QRgb> routes;
            for (int route = 0; route < 20; ++route) {
                QVERIFY2(contrast(theme::route_colour(route), theme::paper) >= 3,
                         qPrintable(QString::number(route)));
                routes.insert(theme::route_colour(route).shown().rgb());
            }
            QCOMPARE(routes.size(), 20);
        }
    }

    void what_is_on_screen_follows_a_change_of_theme() {
        Driver window;
        window.click("Sample incident");
        window.trigger("Dark");
        window.settle();
        for (const char* name : {"Pass rate by region", "Divergence attribution", "Cases by route"}) {
            const QImage image = window.find(name).grab().toImage();
            int light = 0;
            for (int y = 0; y < image.height(); ++y) {
                for (int x = 0; x < image.width(); ++x) light += int{qGray(image.pixel(x, y)) > 200};
            }
            QVERIFY2(light > 100 && light < image.width() * image.height() / 8, name);
        }
        window.trigger("Light");
    }

    void twenty_routes_are_reached_by_the_arrow_keys() {
        const Scratch scratch;
        const MockProvider provider(echo);
        std::string routes;
        for (int route = 0; route < 20; ++route)
            routes += provider.route("r" + std::to_string(route), "concurrency: 1") + ",";
        Driver window;
        window.open_file(run_suite_at(write_echo_suite(scratch, routes, 1, "rollouts: 2"), "r.isoprobe"));
        window.find("Pass rate by region chart").setFocus();
        for (int press = 0; press < 20; ++press) window.press(Qt::Key_Down);
        QCOMPARE(window.workspace().selection().route(), 19);
        for (const char* chart : {"Pass rate by region", "Variance distribution", "Divergence attribution"}) {
            const auto* scroll = window.lanes(chart).findChild<QScrollBar*>({}, Qt::FindDirectChildrenOnly);
            QVERIFY(scroll->value() > 0 && scroll->value() == scroll->maximum());
        }
    }

    void remembers_splitters_columns_and_chart_options() {
        const auto widths = [](const Driver& window) {
            return std::pair(window.find("Cases by route").width(),
                             window.find<QTableView>("Cases by route").columnWidth(1));
        };
        const auto drag = [](QWidget* widget, QPoint from) {
            QWindow* top = widget->window()->windowHandle();
            const QPoint start = widget->mapTo(widget->window(), from);
            QTest::mouseMove(top, start);
            QTest::mousePress(top, Qt::LeftButton, {}, start);
            QTest::mouseMove(top, start + QPoint(40, 0));
            QTest::mouseRelease(top, Qt::LeftButton, {}, start + QPoint(40, 0));
        };
        std::pair<int, int> usual, dragged;
        for (const bool first : {true, false}) {
            Driver window;
            window.click("Sample incident");
            window.settle();
            if (!first) {
                QCOMPARE(widths(window), dragged);
                QCOMPARE(window.find<QComboBox>("Distribution of").currentText(), "Logprob spread");
                window.trigger("Reset the layout");
                window.settle();
                QCOMPARE(widths(window), usual);
                return;
            }
            usual = widths(window);
            QHeaderView* header = window.find<QTableView>("Cases by route").horizontalHeader();
            drag(header->viewport(), {header->sectionViewportPosition(2) - 1, 5});
            QWidget* splitter = &window.find("Cases by route");
            while (dynamic_cast<QSplitter*>(splitter) == nullptr) splitter = splitter->parentWidget();
            drag(static_cast<QSplitter*>(splitter)->handle(1), {3, 20});
            window.choose("Distribution of", "Logprob spread");
            window.settle();
            dragged = widths(window);
            QVERIFY(dragged.first > usual.first && dragged.second > usual.second);
        }
    }

    void emptying_an_override_and_typing_on_leaves_the_suites_own_value() {
        const Scratch scratch;
        const std::string suite =
            write_echo_suite(scratch, "{name: a, local: {model: some/m}}", 2,
                             "sampling: {temperature: 0.5}, prompt: {user: 'old {{text}}'}");
        Driver window;
        window.open_file(suite);
        window.turn_to("Suite");
        QCOMPARE(window.label("error"), "");
        window.type("Temperature", "1");
        window.type("User prompt", "Q {{text}}");
        window.type("Model", "n");
        window.click("Save");
        const SuiteDraft saved(read_file(suite));
        for (const auto& [key, value] : {std::pair{"sampling/temperature", "0"},
                                         {"evals/0/sampling/temperature", "1"},
                                         {"prompt", "{{text}}"},
                                         {"evals/0/prompt/user", "Q {{text}}"},
                                         {"routes/0/local/model", "n"}})
            CHECK_TEXT(saved.value(key).value_or(key), value);
    }

    void closing_asks_about_a_suite_that_is_not_saved() {
        const Scratch scratch;
        const std::string suite = write_echo_suite(
            scratch, "{name: a, model: m, url: 'http://127.0.0.1:1/v1'}", 2, "rollouts: 2", "# kept");
        Driver window;
        window.open_file(suite);
        window.turn_to("Suite");
        window.type("Rollouts", "7");
        for (const QMessageBox::StandardButton answer : {QMessageBox::Cancel, QMessageBox::Save}) {
            window.on_dialog(
                [answer](QWidget& box) { dynamic_cast<QMessageBox&>(box).button(answer)->click(); });
            QCOMPARE(window.close(), answer == QMessageBox::Save);
        }
        CHECK_CONTAINS(read_file(suite), "rollouts: 7}]\n# kept");
    }
};

ISOPROBE_TEST(DesktopTest)
#include "desktop_test.moc"
