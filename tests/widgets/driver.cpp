#include "tests/widgets/driver.h"

#include <QComboBox>
#include <QDropEvent>
#include <QFileDialog>
#include <QGraphicsView>
#include <QLabel>
#include <QLineEdit>
#include <QMimeData>
#include <QPlainTextEdit>
#include <QTabBar>
#include <QTextBlock>
#include <QTextEdit>
#include <filesystem>

#include "engine/base/text.h"
#include "engine/suite/suite_file.h"
#include "engine/workflows/signed_probe.h"
#include "widgets/charts/chart.h"
#include "widgets/parts/tables.h"

namespace isoprobe::testing {

GuiTest::GuiTest() {
    qputenv("QT_QPA_PLATFORM", "offscreen");
    qputenv("DBUS_SESSION_BUS_ADDRESS", "disabled:");
    qputenv("QT_LOGGING_RULES", "default.warning=false");  // the platform says what it lacks
    application_ = std::make_unique<QApplication>(argc_, &argv_);
    theme::apply();
}

Driver::Driver() {
    resize(1280, 720);
    show();
    activateWindow();
    wait_for([this] { return isActiveWindow(); }, "the window");
}

QList<QWidget*> Driver::named(const QString& name) const {
    QList<QWidget*> all = findChildren<QWidget*>();
    all.removeIf([&](const QWidget* widget) {
        return !widget->isVisible() || (widget->accessibleName() != name && widget->property("text") != name);
    });
    std::ranges::reverse(all);  // a dialog's before the window's
    return all;
}

QString Driver::label(const char* role) const {
    for (const QLabel* each : findChildren<QLabel*>(role)) {
        if (each->isVisible()) return each->text();
    }
    return {};
}

QString Driver::text_of(const QString& name) const {
    const auto& area = find<QAbstractScrollArea>(name);
    const auto* plain = dynamic_cast<const QPlainTextEdit*>(&area);
    return (plain != nullptr ? plain->toPlainText() : dynamic_cast<const QTextEdit&>(area).toPlainText())
        .remove(QChar(0x2060));
}

std::string Driver::rows_of(const QString& name) const {
    std::string rows;
    for (const std::vector<std::string>& row : table_of(find<QTableView>(name)))
        rows += join(row, "|") + "\n";
    return rows;
}

LaneChart& Driver::lanes(const QString& name) const {
    return find<Chart>(name).lanes();
}

bool Driver::can(const QString& action) const {
    return findChild<QAction*>(action)->isEnabled();
}

void Driver::trigger(const QString& action) {
    wait_for([&] { return can(action); }, qPrintable(action));
    findChild<QAction*>(action)->trigger();
}

void Driver::click(const QString& name) {
    auto& button = find<QAbstractButton>(name);
    wait_for([&] { return button.isEnabled(); }, qPrintable(name));
    QTest::mouseClick(&button, Qt::LeftButton, {}, QPoint(8, button.height() / 2));
}

void Driver::type(const QString& name, const QString& text) {
    const QList<QWidget*> all = named(name);
    const auto field =
        std::ranges::find_if(all, [](const QWidget* each) { return each->focusPolicy() != Qt::NoFocus; });
    if (field == all.end()) throw std::runtime_error("no field is called " + name.toStdString());
    (*field)->setFocus();
    QTest::keyClick(*field, Qt::Key_A, Qt::ControlModifier);
    QTest::keyClick(*field, Qt::Key_Delete);
    QTest::keyClicks(*field, text);
}

void Driver::choose(const QString& name, const QString& item) {
    auto& box = find<QComboBox>(name);
    wait_for([&] { return box.findText(item, Qt::MatchStartsWith) >= 0; }, qPrintable(item));
    box.showPopup();
    box.view()->setCurrentIndex(box.model()->index(box.findText(item, Qt::MatchStartsWith), 0));
    QTest::keyClick(box.view(), Qt::Key_Return);
}

void Driver::click_link(const QString& name, const QString& text) {
    auto& view = find<QTextEdit>(name);
    QTextCursor cursor = view.document()->find(text, 0, QTextDocument::FindCaseSensitively);
    if (cursor.isNull()) throw std::runtime_error("there is no link " + text.toStdString());
    cursor.setPosition(cursor.selectionStart() + 1);
    view.setTextCursor(cursor);
    view.ensureCursorVisible();
    QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, view.cursorRect(cursor).center());
    settle();
}

void Driver::click_chart(const QString& name, double across, double down) {
    settle();
    QWidget* plot = lanes(name).findChild<QGraphicsView*>()->viewport();
    QTest::mouseClick(plot, Qt::LeftButton, {},
                      QPointF(plot->width() * across, plot->height() * down).toPoint());
}

void Driver::press(Qt::Key key, Qt::KeyboardModifiers modifiers) {
    if (QApplication::activeWindow() == nullptr) activateWindow();  // there is no window manager to do it
    wait_for([] { return QApplication::activeWindow() != nullptr; }, "a window");
    QTest::keyClick(QApplication::activeWindow()->windowHandle(), key, modifiers);
}

void Driver::turn_to(const QString& page) {
    const auto click_tab = [this](const char* bar, std::ptrdiff_t index) {
        auto& tabs = find<QTabBar>(bar);
        QTest::mouseClick(&tabs, Qt::LeftButton, {}, tabs.tabRect(static_cast<int>(index)).center());
        settle();
    };
    for (const Workspace::TopPage& each : Workspace::pages()) {
        const auto view = std::ranges::find(each.views, page, &std::pair<Workspace::View, QString>::second);
        if (each.title != page && view == each.views.end()) continue;
        click_tab("Pages", &each - Workspace::pages().data());
        if (each.views.size() > 1) click_tab("Views", each.title == page ? 0 : view - each.views.begin());
        return;
    }
    throw std::runtime_error("there is no page " + page.toStdString());
}

void Driver::drop(const std::vector<std::string>& paths) {
    QList<QUrl> urls;
    for (const std::string& path : paths) urls.append(QUrl::fromLocalFile(to_qt(path)));
    QMimeData files;
    files.setUrls(urls);
    QDragEnterEvent enter({5, 5}, Qt::CopyAction, &files, Qt::LeftButton, {});
    QDropEvent dropped({5, 5}, Qt::CopyAction, &files, Qt::LeftButton, {});
    for (QEvent* event : std::initializer_list<QEvent*>{&enter, &dropped})
        QApplication::sendEvent(this, event);
    settle();
}

void Driver::open_file(const std::string& path) {
    open({to_qt(path)});
    settle();
}

void Driver::on_dialog(std::function<void(QWidget&)> answer) {
    auto* timer = new QTimer(this);
    connect(timer, &QTimer::timeout, this, [timer, answer = std::move(answer)] {
        if (QApplication::activeModalWidget() == nullptr) return;
        timer->stop();
        answer(*QApplication::activeModalWidget());
    });
    timer->start(5);
}

void Driver::answer_with_file(const std::string& path) {
    on_dialog([path](QWidget& dialog) {
        auto* name = dialog.findChild<QLineEdit*>("fileNameEdit");
        name->setText(to_qt(path));
        QTest::keyClick(name, Qt::Key_Return);
    });
}

void Driver::wait_for(const std::function<bool()>& condition, const char* what) const {
    if (!QTest::qWaitFor(condition, 60'000))
        throw std::runtime_error(std::string("it waited in vain for ") + what + ". " +
                                 label("error").toStdString());
}

void Driver::settle() const {
    for (int round = 0; round < 3; ++round) {
        QTest::qWait(1);
        wait_for(Jobs::all_idle, "its jobs");
    }
}

QStringList pieces_on(const QWidget& text, const QColor& background) {
    QStringList pieces;
    for (QTextBlock block = dynamic_cast<const QTextEdit&>(text).document()->begin(); block.isValid();
         block = block.next()) {
        for (auto part = block.begin(); !part.atEnd(); ++part) {
            if (part.fragment().charFormat().background().color() == background)
                pieces.append(part.fragment().text());
        }
    }
    return pieces;
}

std::string run_suite_at(const std::string& suite, const std::string& name) {
    std::string path = std::filesystem::path(suite).replace_filename(name);
    probe_and_sign(load_suite(suite), {path}, std::atomic<bool>(false), [](const Progress&) {});
    return path;
}

}  // namespace isoprobe::testing
