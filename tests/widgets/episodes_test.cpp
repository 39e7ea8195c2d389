#include <QPushButton>
#include <QTabBar>
#include <QTreeWidget>

#include "engine/base/json.h"
#include "engine/import/import.h"
#include "tests/widgets/driver.h"
#include "widgets/charts/chart.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class DashboardEpisodesTest : public GuiTest {
    Q_OBJECT
    Scratch scratch_;

    /// Three usual episodes, one whose second reply differs, and one whose tool gave another result.
    std::string imported_run() {
        std::string log;
        for (int episode = 0; episode < 5; ++episode) {
            const auto message = [](const char* role, const char* text) {
                return Json{{"role", role}, {"content", text}};
            };
            const Json messages{message("user", "Refund <b>it</b>."), message("assistant", "I look it up."),
                                message("user", episode == 4 ? "It is 10:31" : "It is 10:30"),
                                message("assistant", episode == 3 ? "It is <i>declined" : "It is refunded")};
            log += dump(Json{{"case", "a"}, {"chat", messages}, {"score", episode != 3}}) + "\n";
        }
        import_run({.paths = {scratch_.write("log.jsonl", log)}, .columns = {{"messages", "chat"}}},
                   scratch_.path("run.isoprobe"));
        return scratch_.path("run.isoprobe");
    }

private slots:
    void shows_the_tree_the_curve_and_two_episodes() {
        Driver window;
        window.open_file(imported_run());
        const auto& views = window.find<QTabBar>("View of the case");
        QCOMPARE(views.tabText(views.currentIndex()), "Tree");
        QVERIFY(views.rect().contains(views.tabRect(views.currentIndex()).center()));
        auto& tree = window.find<QTreeWidget>("Episodes");
        const auto row = [](const QTreeWidgetItem* item) {
            return QStringList{item->text(0), item->text(1), item->text(2), item->text(3)}
                .join('|')
                .toStdString();
        };
        const QTreeWidgetItem* root = tree.topLevelItem(0);
        CHECK_TEXT(row(root), "I look it up.|0|5|4 right, 1 wrong");
        QCOMPARE(root->childCount(), 3);
        CHECK_TEXT(row(root->child(0)), "It is refunded|1|3|3 right");
        CHECK_TEXT(row(root->child(1)), "Another reply: It is <i>declined|1|1|1 wrong");
        CHECK_TEXT(row(root->child(2)), "Another request: It is refunded|1|1|1 right");

        const ChartData chart = window.find<Chart>("Variance distribution").shown();
        const std::vector<Point>& points = std::get<CurveData>(chart).curves.at(0).points;
        CHECK_NEAR(points.at(0).y, 1, 1e-9);
        CHECK_NEAR(points.at(1).y, 0.3, 1e-9);

        tree.setCurrentItem(root->child(2));
        window.click("Side by side…");
        window.settle();
        CHECK_CONTAINS(window.text_of("Episodes side by side").toStdString(),
                       "the app sent different requests");
        CHECK_CONTAINS(window.text_of("Episodes side by side").toStdString(), "Refund <b>it</b>.");
        QCOMPARE(pieces_on(window.find("Episodes side by side"), theme::mark).size(), 2);
        window.choose("Right episode", "imported, rollout 4: 2 turns, wrong");
        window.settle();
        CHECK_CONTAINS(window.text_of("Episodes side by side").toStdString(), "the requests were equal");
    }
};

ISOPROBE_TEST(DashboardEpisodesTest)
#include "episodes_test.moc"
