#pragma once

#include <QMainWindow>

#include "widgets/session.h"

class QCheckBox;
class QLabel;
class QProgressBar;
class QStackedWidget;

namespace isoprobe {

class OverviewPage;

class MainWindow : public QMainWindow {
public:
    MainWindow();

    Session& session() { return session_; }
    void run_lab();

private:
    void build_toolbar();
    QWidget* build_welcome();
    void refresh();
    void show_progress(const Progress& progress);
    void show_error(const QString& message);
    void choose_file();
    void choose_export();

    Session session_;
    OverviewPage* overview_;
    QStackedWidget* pages_;
    QLabel* error_;
    QLabel* status_ = nullptr;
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
