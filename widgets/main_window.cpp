#include "widgets/main_window.h"

#include <QAction>
#include <QBoxLayout>
#include <QCheckBox>
#include <QFileDialog>
#include <QLabel>
#include <QMessageBox>
#include <QProgressBar>
#include <QPushButton>
#include <QStackedWidget>
#include <QTabBar>
#include <QToolBar>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/probe/probe.h"
#include "widgets/export.h"
#include "widgets/pages/calibrate_page.h"
#include "widgets/pages/elided_label.h"
#include "widgets/pages/guard_bar.h"
#include "widgets/pages/history_page.h"
#include "widgets/pages/overview_page.h"
#include "widgets/pages/panel.h"
#include "widgets/pages/receipts_page.h"
#include "widgets/pages/regions_page.h"
#include "widgets/pages/runner_page.h"
#include "widgets/theme.h"

namespace isoprobe {

MainWindow::MainWindow()
    : overview_(new OverviewPage),
      calibrate_(new CalibratePage),
      history_(new HistoryPage),
      regions_(new RegionsPage),
      receipts_(new ReceiptsPage(guard_)),
      runner_(new RunnerPage(session_)),
      pages_(new QStackedWidget),
      error_(plain_label("error")) {
    overview_->attach(session_);
    build_toolbar();
    for (QWidget* page : std::initializer_list<QWidget*>{overview_, calibrate_, history_, regions_, receipts_,
                                                         runner_, build_welcome()})
        pages_->addWidget(page);
    error_->setStyleSheet(QString("background: %1; color: %2; padding: 10px 14px;")
                              .arg(theme::bad.name(), theme::paper.name()));
    error_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    auto* body = new QWidget;
    auto* layout = new QVBoxLayout(body);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(error_);
    layout->addWidget(pages_, 1);
    auto* guard_bar = new GuardBar;
    layout->addWidget(guard_bar);
    layout->setSpacing(0);
    setCentralWidget(body);
    error_->hide();

    connect(&session_, &Session::changed, this, &MainWindow::refresh);
    connect(&session_, &Session::progressed, this, &MainWindow::show_progress);
    connect(&session_, &Session::leave_needed, this, &MainWindow::ask_leave);
    connect(&session_, &Session::failed, this, &MainWindow::show_error);
    connect(calibrate_, &CalibratePage::write_requested, this, &MainWindow::write_budget);
    connect(history_, &HistoryPage::compare_requested, &history_loader_, &HistoryLoader::compare_runs);
    connect(history_, &HistoryPage::open_requested, this, [this](const QString& path) {
        session_.open_earlier_run(path);
        tabs_->setCurrentIndex(pages_->indexOf(overview_));
    });
    connect(&history_loader_, &HistoryLoader::loaded, history_, &HistoryPage::show_history);
    connect(&history_loader_, &HistoryLoader::compared, history_, &HistoryPage::show_comparison);
    connect(&history_loader_, &HistoryLoader::failed, this, &MainWindow::show_error);
    connect(&guard_, &GuardMonitor::answered, guard_bar, &GuardBar::show_reading);
    connect(&guard_, &GuardMonitor::failed, this, &MainWindow::show_error);
    connect(&guard_, &GuardMonitor::priced, regions_, &RegionsPage::show_prices);
    refresh();
}

void MainWindow::build_toolbar() {
    QToolBar* bar = addToolBar("Main");
    bar->setMovable(false);
    bar->toggleViewAction()->setVisible(false);
    tabs_ = new QTabBar;
    tabs_->setAccessibleName("Pages");
    tabs_->setDrawBase(false);
    tabs_->setUsesScrollButtons(false);
    for (const char* page : {"Overview", "Calibrate", "History", "Regions", "Receipts", "Runner"})
        tabs_->addTab(page);
    connect(tabs_, &QTabBar::currentChanged, this, &MainWindow::show_page);
    bar->addWidget(tabs_);
    bar->addSeparator();
    const auto add = [&](const QString& text, const QKeySequence& keys, const QString& tip, auto action) {
        QAction* added = bar->addAction(text, keys, this, action);
        added->setObjectName(text);
        added->setToolTip(tip + " (" + keys.toString(QKeySequence::NativeText) + ")");
        return added;
    };
    open_ = add("Open…", QKeySequence::Open, "Open a suite or a run", &MainWindow::choose_file);
    lab_ =
        add("Local lab", Qt::CTRL | Qt::Key_L, "Run local servers of one small model", &MainWindow::run_lab);
    bar->addSeparator();
    run_ = add("Run", Qt::CTRL | Qt::Key_R, "Probe the open suite",
               [this] { session_.run(fallbacks_->isChecked()); });
    cancel_ =
        add("Cancel", Qt::Key_Escape, "Stop, and keep the replies so far", [this] { session_.cancel(); });
    bar->addWidget(fallbacks_ = new QCheckBox("Include fallbacks"));
    bar->addSeparator();
    export_ =
        add("Export PNG…", Qt::CTRL | Qt::Key_E, "Save this screen as an image", &MainWindow::choose_export);

    status_ = new ElidedLabel(Qt::ElideMiddle);
    status_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    bar->addWidget(status_);
    progress_ = new QProgressBar;
    progress_->setFixedWidth(90);
    progress_->setTextVisible(false);
    progress_slot_ = bar->addWidget(progress_);
}

QWidget* MainWindow::build_welcome() {
    auto* page = new QWidget;
    auto* layout = new QVBoxLayout(page);
    QLabel* question = plain_label("title", "Does your model repeat itself?");
    question->setFont(QFont(font().family(), font().pointSize() * 2));
    auto* buttons = new QHBoxLayout;
    buttons->addStretch();
    for (const auto& [text, action] :
         {std::pair{"Run the local lab", lab_}, {"Open a suite or a run…", open_}}) {
        auto* button = new QPushButton(text);
        button->setMinimumSize(220, 40);
        connect(button, &QPushButton::clicked, action, &QAction::trigger);
        buttons->addWidget(button);
    }
    buttons->addStretch();
    layout->setSpacing(18);
    layout->addStretch();
    for (QLabel* label : {question, plain_label("caption",
                                                "The lab needs no key and no GPU. It downloads a 270 MB "
                                                "model once, and takes about two minutes.")}) {
        label->setAlignment(Qt::AlignCenter);
        layout->addWidget(label);
    }
    layout->addLayout(buttons);
    layout->addStretch();
    return page;
}

void MainWindow::run_lab() {
    fallbacks_->setChecked(true);
    session_.run_lab();
}

void MainWindow::refresh() {
    const bool busy = session_.busy();
    const std::shared_ptr<const Analysis>& analysis = session_.analysis();
    for (QAction* action : {open_, lab_}) action->setEnabled(!busy);
    run_->setEnabled(!busy && !session_.suite_path().empty());
    fallbacks_->setEnabled(run_->isEnabled());
    cancel_->setEnabled(session_.phase() == Session::Phase::Running);
    export_->setEnabled(analysis != nullptr);
    progress_slot_->setVisible(busy);
    if (busy) {
        error_->hide();
    } else {
        progress_->setRange(0, 0);
        status_->show_text(analysis ? to_qt(printable(analysis->path)) : "");
    }
    setWindowTitle(analysis ? to_qt(printable(analysis->suite->function)) + " – isoprobe" : "isoprobe");
    tabs_->setEnabled(analysis != nullptr);
    if (analysis) overview_->show_analysis(analysis, session_.phase());
    calibrate_->show_analysis(session_.phase() == Session::Phase::Done ? analysis : nullptr);
    const bool has_ledger = session_.suite_path() != lab_suite_path();
    guard_.follow(has_ledger ? session_.suite_path() : "",
                  session_.phase() == Session::Phase::Done ? analysis : nullptr);
    show_page();
}

void MainWindow::show_page() {
    const std::shared_ptr<const Analysis>& analysis = session_.analysis();
    pages_->setCurrentIndex(analysis ? tabs_->currentIndex() : pages_->count() - 1);
    if (pages_->currentWidget() == regions_) regions_->show_analysis(analysis);
    // Not for each live update: a history reads every run file.
    const bool stale = analysis != history_shown_for_ && !(session_.busy() && history_shown_for_);
    if (pages_->currentWidget() != history_ || !stale) return;
    history_shown_for_ = analysis;
    history_loader_.load(session_.history_folder(), analysis->suite->function);
}

void MainWindow::write_budget(const BudgetEdit& budget) {
    QString path = to_qt(session_.suite_path());
    if (path.isEmpty() || session_.suite_path() == lab_suite_path())
        path = QFileDialog::getOpenFileName(this, "The suite to write to", {}, "Suites (*.yml *.yaml)");
    if (path.isEmpty()) return;
    try {
        write_budgets(path.toStdString(), *session_.analysis()->suite, {budget});
        error_->hide();
        calibrate_->show_written(path);
    } catch (const std::exception& error) {
        show_error(QString::fromUtf8(error.what()));
    }
}

void MainWindow::show_progress(const Progress& progress) {
    constexpr int steps = 1000;
    progress_->setRange(0, progress.started ? steps : 0);
    if (progress.started && progress.planned() > 0)
        progress_->setValue(static_cast<int>(steps * progress.done() / progress.planned()));
    status_->show_text(to_qt(progress.describe()));
}

void MainWindow::ask_leave(const QString& actions) {
    auto* box = new QMessageBox(QMessageBox::Warning, "Trust this suite?", "",
                                QMessageBox::Yes | QMessageBox::Cancel, this);
    box->setTextFormat(Qt::PlainText);
    box->setText("Nothing has been run or sent. Go on only if you trust this suite:\n\n" + actions);
    box->setDefaultButton(QMessageBox::Cancel);
    box->setAttribute(Qt::WA_DeleteOnClose);
    connect(box->button(QMessageBox::Yes), &QAbstractButton::clicked, &session_, &Session::grant_leave);
    box->open();
}

void MainWindow::show_error(const QString& message) {
    error_->setText(message);
    error_->show();
}

void MainWindow::choose_file() {
    const QString path = QFileDialog::getOpenFileName(
        this, "Open", {}, "Suites and runs (*.yml *.yaml *.isoprobe);;All files (*)");
    if (!path.isEmpty()) session_.open(path);
}

void MainWindow::choose_export() {
    const QString path = QFileDialog::getSaveFileName(this, "Export", "dashboard.png", "PNG image (*.png)");
    try {
        if (!path.isEmpty()) export_png(*pages_->currentWidget(), path);
    } catch (const InputError& error) {
        show_error(QString::fromUtf8(error.what()));
    }
}

}  // namespace isoprobe
