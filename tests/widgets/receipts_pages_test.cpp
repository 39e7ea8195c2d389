#include <QLineEdit>
#include <QPushButton>
#include <QTableWidget>

#include "tests/receipts/regions.h"
#include "tests/widgets/driver.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class ReceiptsPagesTest : public GuiTest {
    Q_OBJECT

private slots:
    void leads_from_a_halt_to_a_restriction_and_an_acknowledgement() {
        Regions lab;
        lab.eu.serve("<b>m2</b>", "other");
        Driver window;
        const auto guard = [&] {
            window.settle();
            return window.label("guard-verdict");
        };
        window.open_file(lab.suite());
        QCOMPARE(guard(), "Not verified");
        window.trigger("Run");
        QCOMPARE(guard(), "Routes diverge");
        QVERIFY(window.label("guard-age").endsWith(" s ago"));

        window.turn_to("Regions");
        auto& matrix = window.find<QTableWidget>("Compatibility matrix");
        QCOMPARE(matrix.item(1, 0)->text(), "real difference\n66.7%");
        QCOMPARE(matrix.item(0, 2)->text(), "equal outputs\n100.0%");
        QVERIFY(window.text_of("Cache misses").contains("would miss 14.8%"));
        matrix.setCurrentCell(1, 0);
        QTest::keyClick(&matrix, Qt::Key_Return);
        QVERIFY(window.label("filter").contains("only one of eu and us gave"));

        window.turn_to("Receipts");
        QVERIFY(window.text_of("Verification").contains("Intact: 4 receipts"));
        QVERIFY(window.text_of("Guard's reasons").contains("<b>m2</b>"));
        QVERIFY(window.text_of("Signed statement").contains("\"result\": \"fail\""));
        window.click("Restrict to allowed");
        QCOMPARE(guard(), "Verified");
        QVERIFY(window.label("guard-age").endsWith("only us, ap"));
        window.click("Judge all");
        window.settle();
        QVERIFY(!window.find<QPushButton>("Acknowledge").isEnabled());
        window.type("Reason", "planned");
        window.click("Acknowledge");
        QCOMPARE(guard(), "Divergence accepted");
        QCOMPARE(lab.ask().accepted.value().reason, "planned");

        lab.write("out/.keep", "");
        window.answer_with_file(lab.path("out"));
        window.click("Export…");
        window.settle();
        QVERIFY(window.shows("Wrote 5 files to " + qt(lab.path("out"))));
        QCOMPARE(lab.run({"verify", "out"}).code, 0);
    }

    void an_old_pass_under_the_suites_folder_shows_the_later_halt() {
        Regions lab, colleague;
        lab.write("kept/.keep", "");
        QCOMPARE(lab.run({"eval", "--out", "kept/old.isoprobe"}).code, 0);
        QCOMPARE(colleague.run({"eval", "--out", qt(lab.path("theirs.isoprobe"))}).code, 0);
        lab.eu.serve("m2", "other");
        QCOMPARE(lab.run({"eval"}).code, 1);
        Driver window;
        const auto reasons_for = [&](const std::string& run) {
            window.open_file(lab.path(run));
            window.turn_to("Receipts");
            window.settle();
            return window.text_of("Guard's reasons").toStdString();
        };
        CHECK_CONTAINS(reasons_for("kept/old.isoprobe"), "HALT: eu diverges");
        QVERIFY(reasons_for("theirs.isoprobe").starts_with("By this run alone."));
    }
};

ISOPROBE_TEST(ReceiptsPagesTest)
#include "receipts_pages_test.moc"
