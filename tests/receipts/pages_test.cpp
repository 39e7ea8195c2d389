#include <QAction>
#include <QApplication>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QTabBar>
#include <QTableWidget>
#include <QTextEdit>

#include "engine/base/files.h"
#include "tests/receipts/regions.h"
#include "widgets/main_window.h"
#include "widgets/pages/receipts_page.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class PagesTest : public QObject {
    Q_OBJECT
    std::unique_ptr<QApplication> application_;
    std::unique_ptr<MainWindow> window_;
    std::unique_ptr<Regions> lab_;

    /// By its accessible name, or else its text; with neither, the first of its type.
    template <class Widget>
    Widget* find(const QString& name = {}) const {
        const QList<QWidget*> all = window_->findChildren<QWidget*>();
        const auto found = std::ranges::find_if(all, [&](QWidget* widget) {
            return dynamic_cast<Widget*>(widget) &&
                   (widget->accessibleName() == name || widget->property("text") == name);
        });
        return found == all.end() ? nullptr : dynamic_cast<Widget*>(*found);
    }
    QString shown(const char* label) const { return window_->findChild<QLabel*>(label)->text(); }
    QString findings() const { return find<QTextEdit>("Verification")->toPlainText(); }
    void turn_to(const QString& page) const {
        for (int tab = 0; tab < find<QTabBar>("Pages")->count(); ++tab) {
            if (find<QTabBar>("Pages")->tabText(tab) == page) find<QTabBar>("Pages")->setCurrentIndex(tab);
        }
    }

private slots:
    void initTestCase() {
        static int count = 1;
        static char* name = const_cast<char*>("pages");
        qputenv("QT_QPA_PLATFORM", "offscreen");
        application_ = std::make_unique<QApplication>(count, &name);
        lab_ = std::make_unique<Regions>();
        lab_->eu.serve("<b>m2</b>", "other");
    }
    void init() {
        window_ = std::make_unique<MainWindow>();
        window_->show();
    }
    void cleanup() { window_.reset(); }
    void cleanupTestCase() { application_.reset(); }

    void leads_from_a_halt_to_a_restriction_and_an_acknowledgement() {
        window_->session().open(qt(lab_->suite()));
        QTRY_COMPARE(shown("guard-verdict"), "HALT · TEST_STALE");
        window_->findChild<QAction*>("Run")->trigger();
        QTRY_COMPARE(shown("guard-verdict"), "HALT · DIVERGENCE_DETECTED");
        QVERIFY(shown("guard-age").endsWith(" s ago"));
        QTRY_VERIFY(!window_->session().busy());

        turn_to("Regions");
        const auto* matrix = find<QTableWidget>("Compatibility matrix");
        QCOMPARE(matrix->item(1, 0)->text(), "real difference\n66.7%");
        QCOMPARE(matrix->item(0, 2)->text(), "equal outputs\n100.0%");
        QVERIFY(find<QTextEdit>("Cache misses")->toPlainText().contains("would miss 14.8%"));

        turn_to("Receipts");
        QTRY_VERIFY(findings().contains("Intact: 4 receipts") &&
                    findings().contains("Signed by a key you trust"));
        QVERIFY(find<QTextEdit>("Guard's reasons")->toPlainText().contains("<b>m2</b>"));
        QVERIFY(find<QPlainTextEdit>("Signed statement")->toPlainText().contains("\"result\": \"fail\""));
        find<QPushButton>("Restrict to allowed")->click();
        QTRY_COMPARE(shown("guard-verdict"), "PROCEED · DETERMINISM_VERIFIED");
        QVERIFY(shown("guard-age").endsWith("only us, ap"));
        find<QPushButton>("Judge all")->click();
        QTRY_VERIFY(find<QLineEdit>("Reason")->isEnabled());
        QVERIFY(!find<QPushButton>("Acknowledge")->isEnabled());
        QTest::keyClicks(find<QLineEdit>("Reason"), "planned");
        find<QPushButton>("Acknowledge")->click();
        QTRY_VERIFY(shown("guard-verdict").endsWith("ACCEPTED"));
        QCOMPARE(lab_->ask().accepted.value().reason, "planned");

        find<ReceiptsPage>()->export_to(qt(lab_->path("out")));
        QTRY_VERIFY(find<QLabel>("Wrote 5 files to " + qt(lab_->path("out"))));
        QCOMPARE(lab_->run({"verify", "out"}).code, 0);
    }

    void a_run_from_elsewhere_is_judged_alone_and_an_edit_shows() {
        const std::string copy = lab_->write("mail/run.isoprobe", read_file(lab_->test()));
        window_->session().open(qt(copy));
        QTRY_VERIFY(shown("guard-age").endsWith("by this run alone"));
        window_->resize(2400, 900);
        QTRY_VERIFY(find<QLabel>(qt(copy)));  // the toolbar has room for the path
        turn_to("Receipts");
        QTRY_VERIFY(findings().contains("Intact"));
        QVERIFY(!find<QLineEdit>("Reason")->isEnabled());
        lab_->tamper(copy, "DELETE FROM observations WHERE route = 1");
        find<QPushButton>("Verify")->click();
        QTRY_VERIFY(findings().contains("NOT intact") && findings().contains("of route eu deleted"));
    }
};

ISOPROBE_TEST(PagesTest)
#include "pages_test.moc"
