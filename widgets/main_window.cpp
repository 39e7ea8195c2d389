#include "widgets/main_window.h"

#include <QBoxLayout>
#include <QCloseEvent>
#include <QFileInfo>
#include <QMenu>
#include <QMimeData>
#include <QProgressBar>
#include <QRegularExpression>
#include <QToolBar>
#include <QToolButton>

#include "engine/base/time.h"
#include "engine/store/run_reader.h"
#include "engine/workflows/baseline_run.h"
#include "widgets/page_tabs.h"
#include "widgets/pages/guard_bar.h"
#include "widgets/pages/overview_page.h"
#include "widgets/parts/elided_label.h"
#include "widgets/parts/message_bar.h"
#include "widgets/sending_dialogs.h"
#include "widgets/setup/import_dialog.h"
#include "widgets/setup/start_page.h"
#include "widgets/setup/suite_page.h"
#include "widgets/state/memory.h"

namespace isoprobe {

MainWindow::MainWindow()
    : workspace_(new Workspace),
      messages_(new MessageBar),
      guard_bar_(new GuardBar),
      views_(new ViewTabs(*workspace_)) {
    setAcceptDrops(true);
    build_file_menu();
    build_run_menu();
    build_view_menu();
    build_help_menu();
    build_toolbar();
    setCentralWidget(new QWidget);
    auto* layout = new QVBoxLayout(centralWidget());
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(messages_);
    layout->addWidget(views_);
    layout->addWidget(workspace_, 1);
    layout->addWidget(guard_bar_);

    StartPage& start = workspace_->start_page();
    start.offer(
        *action("Sample incident"),
        "A recorded run in which two of three regions went wrong, with its review. It works offline.");
    start.offer(*action("Run the local lab"),
                "Five local servers of one small model. No key and no GPU; it downloads 270 MB once.");
    start.offer(*action("New suite"), "Probe your own providers and regions with your own dataset.");
    start.offer(*action("Import logs"),
                "Analyse replies that were recorded elsewhere: CSV, JSON or promptfoo.");
    start.offer(*action("Open"), "A suite, or a run that a colleague sent. Opening never sends a request.");

    const auto complain = [this](const QString& message) { messages_->show_message(message, true); };
    connect(&start, &StartPage::open_requested, this, [this](const QString& path) { open({path}); });
    connect(&workspace_->suite_page(), &SuitePage::run_requested, this, &MainWindow::run);
    connect(&workspace_->suite_page(), &SuitePage::save_requested, this, &MainWindow::save_suite);
    connect(&workspace_->overview(), &OverviewPage::diagnosis_requested, action("Diagnose"),
            &QAction::trigger);
    connect(workspace_, &QStackedWidget::currentChanged, this, &MainWindow::refresh);
    connect(&session(), &Session::changed, this, &MainWindow::refresh);
    connect(&session(), &Session::progressed, this, &MainWindow::show_progress);
    connect(&session(), &Session::consent_needed, this,
            [this](const QString& actions) { ask_consent(session(), actions, *this); });
    connect(&session(), &Session::diagnosis_planned, this,
            [this](const QString& budget) { confirm_diagnosis(session(), budget, *this); });
    connect(&session(), &Session::failed, this, complain);
    connect(&workspace_->guard(), &GuardMonitor::failed, this, complain);
    connect(&exporting_, &Jobs::failed, this, complain);
    connect(&workspace_->guard(), &GuardMonitor::answered, this, [this](const GuardReading& reading) {
        guard_bar_->show_reading(reading);
        if (is_guarded_ != reading.suite_path.empty()) return;
        is_guarded_ = !is_guarded_;
        refresh();
    });
    restoreGeometry(recall("layout/window").toByteArray());
    workspace_->turn_to(Workspace::Start);
    refresh();
}

void MainWindow::build_toolbar() {
    QToolBar* bar = addToolBar("Main");
    bar->setMovable(false);
    bar->toggleViewAction()->setVisible(false);
    bar->addWidget(tabs_ = new PageTabs(*workspace_));
    bar->addSeparator();
    bar->addActions({action("Run"), action("Pause"), action("Resume"), action("Cancel")});
    baseline_ = new QToolButton;
    baseline_->setAccessibleName("Baseline");
    baseline_->setToolTip("The run that every view compares this one with");
    baseline_->setPopupMode(QToolButton::InstantPopup);
    baseline_->setMenu(new QMenu(baseline_));
    baseline_->menu()->addActions({action("Compare with a baseline"), action("Clear the baseline")});
    bar->addWidget(baseline_);

    status_ = new ElidedLabel(Qt::ElideMiddle, "caption");
    status_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    bar->addWidget(status_);
    progress_ = new QProgressBar;
    progress_->setAccessibleName("Progress");
    progress_->setFixedWidth(70);
    progress_->setTextVisible(false);
    progress_slot_ = bar->addWidget(progress_);
}

void MainWindow::refresh() {
    const bool busy = session().busy();
    const OpenedRun& run = session().opened();
    for (const auto& [each, available] : conditions_) each->setEnabled(available());
    for (const char* name : {"Pause", "Resume", "Cancel"})
        action(name)->setVisible(conditions_.at(action(name))());
    action("Hide prompts and replies")->setChecked(session().texts() == Texts::Hidden);
    progress_slot_->setVisible(busy);
    if (busy && !was_busy_) {
        messages_->hide();
        progress_->setRange(0, 0);
        status_->show_text("Working…");
    }
    was_busy_ = busy;
    if (!busy)
        status_->show_text(
            run ? one_line(run.analysis->path.empty() ? session().suite_path() : run.analysis->path, 1000)
                : "");
    setWindowTitle(run ? one_line(run.analysis->suite->function, 80) + " – isoprobe" : "isoprobe");
    baseline_->setEnabled(action("Compare with a baseline")->isEnabled());
    baseline_->setText(
        run.baseline ? "◇ Baseline " + to_qt(format_time(run.baseline->analysis().created_us, "%b %d %H:%M"))
                     : "Baseline…");
    tabs_->refresh();
    views_->refresh();
    guard_bar_->setVisible(is_guarded_ && run && run.analysis->suite->determinism.required &&
                           workspace_->currentIndex() >= Workspace::Overview);
}

void MainWindow::show_progress(const Progress& progress) {
    constexpr int steps = 1000;
    progress_->setRange(0, progress.started ? steps : 0);
    if (progress.started && progress.planned() > 0)
        progress_->setValue(static_cast<int>(steps * progress.done() / progress.planned()));
    status_->show_text(one_line(progress.describe()));
}

void MainWindow::open(const QStringList& paths) {
    if (paths.isEmpty()) return;
    if (session().busy())
        return messages_->show_message("Another job is under way. Let it end, or cancel it.", true);
    static const QRegularExpression log_ending(
        R"(\.(csv|tsv|xlsx|json|jsonl|ndjson|eval|gz|xz|zst|tgz|tar|zip)$)",
        QRegularExpression::CaseInsensitiveOption);
    if (paths[0].contains(log_ending)) {
        const bool is_dataset = workspace_->currentIndex() == Workspace::SuiteEditor;
        return is_dataset ? workspace_->suite_page().set_dataset(paths[0]) : import_logs(paths);
    }
    if (paths.size() == 1) return session().open(paths[0]);
    if (paths.size() > 2)
        return messages_->show_message("Open one suite, one run, or two runs to review.", true);
    attempt(*centralWidget(), [&] {
        const int later = int{read_run_label(paths[0].toStdString()).created_us <
                              read_run_label(paths[1].toStdString()).created_us};
        workspace_->arrive_at(Workspace::IncidentReview);
        session().open(paths[later], paths[1 - later]);
    });
}

void MainWindow::import_logs(const QStringList& paths) {
    if (!paths.isEmpty()) (new ImportDialog(session(), paths, this))->open();
}

void MainWindow::save_suite() {
    SuitePage& editor = workspace_->suite_page();
    if (!editor.save()) return;
    messages_->show_message("Saved " + editor.path(), false);
}

void MainWindow::run() {
    SuitePage& editor = workspace_->suite_page();
    const bool runs_the_edit = workspace_->currentIndex() == Workspace::SuiteEditor ||
                               editor.path().toStdString() == session().suite_path();
    if (runs_the_edit && (editor.has_changes() || editor.path().isEmpty()) && !editor.save()) return;
    session().run(runs_the_edit ? editor.path().toStdString() : session().suite_path(),
                  action("Include fallbacks")->isChecked(), action("Sequential gate")->isChecked());
}

void MainWindow::closeEvent(QCloseEvent* event) {
    event->setAccepted(workspace_->suite_page().may_leave());
    if (!event->isAccepted()) return;
    remember("layout/window", saveGeometry());
    session().cancel();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    const QList<QUrl> urls = event->mimeData()->urls();
    if (!urls.isEmpty() && std::ranges::all_of(urls, &QUrl::isLocalFile)) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
    QStringList paths;
    for (const QUrl& url : event->mimeData()->urls()) paths.append(url.toLocalFile());
    open(paths);
}

}  // namespace isoprobe
