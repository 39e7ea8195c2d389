#pragma once

#include <QMainWindow>

#include "engine/suite/budget_edit.h"
#include "widgets/guard_monitor.h"
#include "widgets/history_loader.h"
#include "widgets/session.h"

class QCheckBox;
class QLabel;
class QProgressBar;
class QStackedWidget;
class QTabBar;

namespace isoprobe {

class CalibratePage;
class ElidedLabel;
class HistoryPage;
class OverviewPage;
class RunnerPage;
class ReceiptsPage;
class RegionsPage;

class MainWindow : public QMainWindow {
public:
    MainWindow();

    Session& session() { return session_; }
    void run_lab();

private:
    void build_toolbar();
    QWidget* build_welcome();
    void refresh();
    void show_page();
    void write_budget(const BudgetEdit& budget);
    void show_progress(const Progress& progress);
    void ask_leave(const QString& actions);
    void show_error(const QString& message);
    void choose_file();
    void choose_export();

    Session session_;
    HistoryLoader history_loader_;
    GuardMonitor guard_;
    std::shared_ptr<const Analysis> history_shown_for_;
    OverviewPage* overview_;
    CalibratePage* calibrate_;
    HistoryPage* history_;
    RegionsPage* regions_;
    ReceiptsPage* receipts_;
    RunnerPage* runner_;
    QStackedWidget* pages_;
    QLabel* error_;
    QTabBar* tabs_ = nullptr;
    ElidedLabel* status_ = nullptr;
    QProgressBar* progress_ = nullptr;
    QCheckBox* fallbacks_ = nullptr;
    QAction* open_ = nullptr;
    QAction* lab_ = nullptr;
    QAction* run_ = nullptr;
    QAction* cancel_ = nullptr;
    QAction* export_ = nullptr;
    QAction* progress_slot_ = nullptr;
};

}  // namespace isoprobe
