// Every action of the main window, each with its key.
#include <QActionGroup>
#include <QApplication>
#include <QMenuBar>
#include <QMessageBox>

#include "engine/workflows/redacted_copy.h"
#include "widgets/main_window.h"
#include "widgets/models/theme.h"
#include "widgets/pages/overview_page.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/file_dialogs.h"
#include "widgets/parts/image_export.h"
#include "widgets/parts/message_bar.h"
#include "widgets/review/review_page.h"
#include "widgets/sending_dialogs.h"
#include "widgets/setup/suite_page.h"
#include "widgets/state/memory.h"

namespace isoprobe {
namespace {

constexpr const char* other_keys =
    "Tab\tthe next control, or the next link in a text\n"
    "↑ ↓\tin a chart: select a route\n"
    "← →\tin a chart: select a bar\n"
    "Enter\tin the attribution: open the evidence\n"
    "S\tin the cases: sort by the current column\n"
    "Esc\tin the overview: clear the selection and filters\n"
    "← →\tin a presentation: step";

void show_plain_box(QWidget& parent, const QString& title, const QString& text) {
    auto* box = new QMessageBox(QMessageBox::NoIcon, title, "", QMessageBox::Close, &parent);
    box->setTextFormat(Qt::PlainText);
    box->setText(text);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->open();
}

}  // namespace

QAction* MainWindow::add_action(QMenu& menu, const QString& text, const QKeySequence& keys,
                                std::function<void()> act, std::function<bool()> available) {
    QAction* added = menu.addAction(text, keys, this, std::move(act));
    added->setObjectName(QString(text).remove('&').remove("…"));
    if (!keys.isEmpty())
        added->setToolTip(added->objectName() + " (" + keys.toString(QKeySequence::NativeText) + ")");
    if (available) conditions_[added] = std::move(available);
    return added;
}

void MainWindow::build_file_menu() {
    QMenu& menu = *menuBar()->addMenu("&File");
    const auto idle = [this] { return !session().busy(); };
    const auto has_run = [this] { return !session().busy() && session().phase() == Session::Phase::Done; };
    add_action(menu, "&New suite", QKeySequence::New, [this] {
        workspace_->suite_page().start_new();
        workspace_->turn_to(Workspace::SuiteEditor);
    });
    add_action(
        menu, "&Open…", QKeySequence::Open,
        [this] { open(ask_for_files(*this, "Open", "Suites and runs (*.yml *.yaml *.isoprobe)")); }, idle);
    add_action(
        menu, "S&ample incident", {}, [this] { session().open_sample(); }, idle);
    add_action(
        menu, "&Import logs…", Qt::CTRL | Qt::Key_I,
        [this] { import_logs(ask_for_files(*this, "Import logs", data_files)); }, idle);
    add_action(
        menu, "&Reload", Qt::Key_F5, [this] { session().reload(); },
        [this] { return !session().busy() && session().opened(); });
    add_action(
        menu, "&Save the suite", QKeySequence::Save, [this] { save_suite(); },
        [this] { return workspace_->currentIndex() == Workspace::SuiteEditor; });
    menu.addSeparator();
    add_action(
        menu, "&Export this page…", Qt::CTRL | Qt::SHIFT | Qt::Key_E,
        [this] {
            if (workspace_->currentIndex() == Workspace::IncidentReview)
                return workspace_->review_page().choose_export();
            save_as(*workspace_, "dashboard", {"PNG image (*.png)", "SVG image (*.svg)"},
                    [this](const QString& path) { export_page(*workspace_->currentWidget(), path); });
        },
        [this] { return workspace_->currentIndex() >= Workspace::Overview; });
    add_action(
        menu, "Export a re&dacted copy of the run…", {}, [this] { write_redacted_run(); }, has_run);
    menu.addSeparator();
    add_action(menu, "&Quit", Qt::CTRL | Qt::Key_Q, [this] { close(); });
}

void MainWindow::write_redacted_run() {
    const QString path = ask_where_to_save(*this, "redacted", {run_files});
    if (path.isEmpty()) return;
    exporting_.add([this, path, run = session().analysis()->path] {
        return [this, path, caveat = write_redacted_copy(run, path.toStdString())] {
            messages_->show_message("Wrote " + path + ". " + to_qt(caveat), false);
        };
    });
}

void MainWindow::build_run_menu() {
    QMenu& menu = *menuBar()->addMenu("&Run");
    const auto with_suite = [this](void (Session::*job)(const std::string&)) {
        return [this, job] {
            if (const std::string suite = suite_of_open_run(session(), *this); !suite.empty())
                (session().*job)(suite);
        };
    };
    add_action(
        menu, "&Run", Qt::CTRL | Qt::Key_R, [this] { run(); },
        [this] {
            return !session().busy() &&
                   (!session().suite_path().empty() || workspace_->currentIndex() == Workspace::SuiteEditor);
        });
    add_action(
        menu, "&Pause", Qt::CTRL | Qt::Key_Space, [this] { session().pause(true); },
        [this] { return session().can_pause() && !session().paused(); });
    add_action(
        menu, "Res&ume", Qt::CTRL | Qt::SHIFT | Qt::Key_R,
        [this, resume = with_suite(&Session::resume)] {
            session().paused() ? session().pause(false) : resume();
        },
        [this] { return session().paused() || (!session().busy() && session().can_resume()); });
    add_action(
        menu, "&Cancel", Qt::CTRL | Qt::Key_Period, [this] { session().cancel(); },
        [this] { return session().is_sending(); });
    add_action(menu, "Include &fallbacks", {}, [] {})->setCheckable(true);
    add_action(menu, "&Sequential gate", {}, [] {})->setCheckable(true);
    menu.addSeparator();
    add_action(menu, "&Diagnose…", Qt::CTRL | Qt::Key_D, with_suite(&Session::plan_diagnosis),
               [this] { return !session().busy() && session().opened(); });
    add_action(
        menu, "Run the local &lab", Qt::CTRL | Qt::Key_L,
        [this] {
            action("Include fallbacks")->setChecked(true);
            session().run_lab();
        },
        [this] { return !session().busy(); });
}

void MainWindow::build_view_menu() {
    QMenu& menu = *menuBar()->addMenu("&View");
    const auto has_open = [this] { return bool(session().opened()); };
    int key = Qt::Key_1;
    for (const Workspace::TopPage& page : Workspace::pages()) {
        for (const auto& [view, title] : page.views) {
            const bool is_first = view == page.views[0].first;
            add_action(
                menu, is_first ? page.title : "&" + title,
                is_first ? QKeySequence(Qt::CTRL | static_cast<Qt::Key>(key++)) : QKeySequence(),
                [this, shown = view] { workspace_->turn_to(shown); },
                [this, shown = view] { return workspace_->can_show(shown); });
        }
    }
    menu.addSeparator();
    add_action(
        menu, "&Find", QKeySequence::Find,
        [this] {
            workspace_->turn_to(Workspace::Overview);
            workspace_->overview().start_search();
        },
        has_open);
    add_action(
        menu, "Compare with a &baseline…", Qt::CTRL | Qt::Key_B,
        [this] {
            if (const QString path =
                    ask_for_file(*this, "Baseline", run_files, to_qt(session().history_folder()));
                !path.isEmpty())
                session().set_baseline(path);
        },
        [this] { return !session().busy() && session().opened(); });
    add_action(
        menu, "&Clear the baseline", {}, [this] { session().set_baseline({}); },
        [this] { return !session().busy() && session().opened().baseline; });
    add_action(
        menu, "&Hide prompts and replies", Qt::CTRL | Qt::Key_H,
        [this] {
            session().set_texts(session().texts() == Texts::Shown ? Texts::Hidden : Texts::Shown);
            refresh();
        },
        [this] { return !session().busy(); })
        ->setCheckable(true);
    add_action(
        menu, "&Present the review", Qt::Key_F11, [this] { workspace_->review_page().present(); },
        [this] { return workspace_->currentIndex() == Workspace::IncidentReview; });
    menu.addSeparator();
    QMenu& themes = *menu.addMenu("&Theme");
    auto* one_theme = new QActionGroup(this);
    for (const auto& [name, mode] : {std::pair{"As the &desktop", theme::Mode::System},
                                     {"&Light", theme::Mode::Light},
                                     {"Dar&k", theme::Mode::Dark}}) {
        QAction* choice = one_theme->addAction(add_action(themes, name, {}, [mode = mode] {
            remember("theme", static_cast<int>(mode));
            theme::apply(mode);
        }));
        choice->setCheckable(true);
        choice->setChecked(recall("theme").toInt() == static_cast<int>(mode));
    }
    add_action(menu, "&Reset the layout", {}, [this] {
        forget_layout();
        reset_splitters(*this);
        workspace_->refresh_page();
    });
}

void MainWindow::build_help_menu() {
    QMenu& menu = *menuBar()->addMenu("&Help");
    add_action(menu, "&Keys", Qt::Key_F1, [this] {
        show_plain_box(*this, "Keys", QString("The menus show each action's key. Also:\n\n") + other_keys);
    });
    add_action(menu, "&About", {}, [this] {
        show_plain_box(*this, "About",
                       "isoprobe " ISOPROBE_VERSION
                       "\n\nThe dashboard uses Qt Charts, which puts it under the GNU GPL, version 3.");
    });
}

}  // namespace isoprobe
