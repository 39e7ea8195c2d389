#include <QGraphicsTextItem>
#include <QGraphicsView>
#include <QHelpEvent>
#include <QLabel>
#include <QListWidget>
#include <QTableView>
#include <QTextDocument>
#include <QToolTip>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "tests/support/mock_provider.h"
#include "tests/widgets/driver.h"
#include "widgets/charts/chart.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class PlainTextTest : public GuiTest {
    Q_OBJECT

    static QString as_tooltip(const QString& text) {
        QTextDocument document;
        Qt::mightBeRichText(text) ? document.setHtml(text) : document.setPlainText(text);
        return document.toPlainText();
    }

    static QStringList texts_of(const QAbstractItemModel& model) {
        QStringList texts;
        for (int column = 0; column < model.columnCount(); ++column) {
            texts << model.headerData(column, Qt::Horizontal).toString()
                  << as_tooltip(model.headerData(column, Qt::Horizontal, Qt::ToolTipRole).toString());
            for (int row = 0; row < model.rowCount(); ++row)
                texts << model.index(row, column).data().toString()
                      << as_tooltip(model.index(row, column).data(Qt::ToolTipRole).toString());
        }
        return texts;
    }

    static QStringList texts_of(const QGraphicsView& chart) {
        QStringList texts;
        for (const QGraphicsItem* item : chart.items()) {
            if (const auto* label = dynamic_cast<const QGraphicsTextItem*>(item))
                texts << label->toPlainText();
        }
        const QPoint low(chart.width() / 2, chart.height() * 3 / 4);
        QHelpEvent hover(QEvent::ToolTip, low, chart.mapToGlobal(low));
        QApplication::sendEvent(chart.viewport(), &hover);
        return texts << as_tooltip(QToolTip::text());
    }

    /// All that is in view, as it is read once Qt has parsed what it will.
    static QStringList texts_in(const QWidget& window) {
        QStringList texts;
        for (const QWidget* widget : window.findChildren<QWidget*>()) {
            if (!widget->isVisible() || widget->windowType() == Qt::ToolTip) continue;
            texts << as_tooltip(widget->toolTip()) << widget->property("plainText").toString();
            if (const auto* label = dynamic_cast<const QLabel*>(widget))
                texts << (label->textFormat() == Qt::PlainText ? label->text() : as_tooltip(label->text()));
            if (const auto* view = dynamic_cast<const QAbstractItemView*>(widget))
                texts << texts_of(*view->model());
            if (const auto* chart = dynamic_cast<const QGraphicsView*>(widget)) texts << texts_of(*chart);
        }
        return texts;
    }

private slots:
    void markup_controls_and_a_huge_reply_stay_text_on_every_page() {
        const Scratch scratch;
        const MockProvider provider([](const MockRequest& request) {
            const std::string odd = "<b>Z_q</b>\x1b[31m\u202e שלום";  // NOLINT(misc-misleading-bidirectional)
            return chat_reply(odd + (request.repeat % 2 == 0 ? "" : std::string(1'000'000, 'y')),
                              "<b>Z_q</b>");
        });
        const std::string suite = write_echo_suite(
            scratch, provider.route("<b>Z_q</b>", "region: <b>Z_q</b>") + "," + provider.route("שלום"), 2,
            "name: <b>Z_q</b>, rollouts: 4, pass_rate: 0.5", "version: <b>Z_q</b>\ndescription: <b>Z_q</b>");
        scratch.write("cases.csv", "id,text\n<b>Z_q</b>,<b>Z_q</b>\x07\nשלום,b\n");
        const std::string first = run_suite_at(suite, "a.isoprobe");
        Driver window;
        window.drop({run_suite_at(suite, "b.isoprobe"), first});
        QStringList texts;
        for (int step = 0; step < window.find<QListWidget>("Slides").count(); ++step) {
            window.find<QListWidget>("Slides").setCurrentRow(step);
            texts << texts_in(window);
        }
        for (const char* page : {"Calibrate", "History", "Regions", "Receipts", "Overview"}) {
            window.turn_to(page);
            texts << texts_in(window);
        }
        window.click_link("Variants", "diff");
        window.click("Requests…");
        window.settle();
        texts << texts_in(window);
        QVERIFY(texts.filter("<b>Z_q</b>").size() > 50);
        QVERIFY(!texts.filter("\\u001b[31m\\u202e").isEmpty());
        QVERIFY(!texts.filter(QChar(0x2068) + QString("שלום") + QChar(0x2069)).isEmpty());
        for (QString& text : texts) {
            QVERIFY2(text.size() < 50'000 && !text.contains(QChar(0x202e)) && !text.contains('\x1b') &&
                         !text.contains('\x07'),
                     qPrintable(text.left(300)));
            QVERIFY2(!text.replace("<b>Z_q", "").replace(QRegularExpression("…\\S*"), "").contains("Z_q"),
                     qPrintable(text.left(300)));
        }
    }

    void a_difference_in_white_space_is_visible() {
        const Scratch scratch;
        const MockProvider provider([](const MockRequest& request) {
            return chat_reply(
                std::array{"a b", "a b", "a\nb", "a\u00a0b", "a\tb", "a b "}.at(request.repeat));
        });
        Driver window;
        window.open_file(
            run_suite_at(write_echo_suite(scratch, provider.route("us", "concurrency: 1"), 1, "rollouts: 6"),
                         "r.isoprobe"));
        const QString marked = pieces_on(window.find("Variants"), theme::mark).join('|');
        for (const char* sign : {"a·b", "↵", "\\u00a0", "⇥"})
            QVERIFY2(marked.contains(sign), qPrintable(marked));
        window.click_link("Variants", "diff");
        QStringList added;
        for (const char* other : {"B", "C", "D", "E"}) {
            window.choose("To", other);
            added << pieces_on(window.find("Variants"), theme::added);
        }
        added.sort();
        QCOMPARE(added, (QStringList{"a\\u00a0b", "·", "↵\u2028", "⇥"}));
    }

    void a_bad_file_gets_one_message() {
        const Scratch scratch;
        Driver window;
        window.open_file(scratch.write("bad.yml", "<img>: 1"));
        QVERIFY(window.label("error").contains("bad.yml:1: unknown key \"<img>\""));
    }
};

ISOPROBE_TEST(PlainTextTest)
#include "plain_text_test.moc"
