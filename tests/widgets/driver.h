// A main window, worked as a user would: by what things are called, with mouse and keys.
#pragma once

#include <QAbstractButton>
#include <QApplication>

#include "tests/support/test.h"
#include "widgets/main_window.h"

class QTableView;

namespace isoprobe {
class LaneChart;
}

namespace isoprobe::testing {

/// A test class with an application that needs no display, and reaches no keychain.
class GuiTest : public QObject {
public:
    GuiTest();

private:
    int argc_ = 1;
    char* argv_ = const_cast<char*>("test");
    std::unique_ptr<QApplication> application_;
};

/// Each method throws if what it needs is not there, or does not come in time.
class Driver : public MainWindow {
public:
    Driver();

    /// The one in view with this accessible name, or this text.
    template <class Widget = QWidget>
    Widget& find(const QString& name) const {
        for (QWidget* widget : named(name)) {
            if (auto* found = dynamic_cast<Widget*>(widget)) return *found;
        }
        throw std::runtime_error("nothing in view is called " + name.toStdString());
    }
    bool shows(const QString& name) const { return !named(name).isEmpty(); }
    /// By its object name.
    QString label(const char* role) const;
    QString text_of(const QString& name) const;
    /// The table as it would be exported, a line a row.
    std::string rows_of(const QString& name) const;
    LaneChart& lanes(const QString& name) const;
    bool can(const QString& action) const;

    void trigger(const QString& action);
    void click(const QString& name);
    void type(const QString& name, const QString& text);
    void choose(const QString& name, const QString& item);
    void click_link(const QString& name, const QString& text);
    /// At these shares of the chart's width and height.
    void click_chart(const QString& name, double across, double down);
    void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {});
    void turn_to(const QString& page);
    void drop(const std::vector<std::string>& paths);
    void open_file(const std::string& path);

    /// `answer` gets the next modal dialog, while whoever opened it waits.
    void on_dialog(std::function<void(QWidget&)> answer);
    void answer_with_file(const std::string& path);

    void wait_for(const std::function<bool()>& condition, const char* what) const;
    /// Until no job is left.
    void settle() const;

private:
    QList<QWidget*> named(const QString& name) const;
};

/// The pieces of a text that have this background.
QStringList pieces_on(const QWidget& text, const QColor& background);
/// A run of `write_echo_suite`'s suite; the path of its file.
std::string run_suite_at(const std::string& suite, const std::string& name);

}  // namespace isoprobe::testing
