#pragma once

#include <QMainWindow>
#include <map>

#include "widgets/workspace.h"

class QProgressBar;
class QToolButton;

namespace isoprobe {

class ElidedLabel;
class GuardBar;
class MessageBar;
class PageTabs;
class ViewTabs;

/// The menus, toolbar and bars around the workspace.
class MainWindow : public QMainWindow {
public:
    MainWindow();

    Session& session() { return workspace_->session(); }
    Workspace& workspace() { return *workspace_; }
    /// A suite, a run, two runs to review, or logs to import.
    void open(const QStringList& paths);

private:
    /// It is enabled while `available` holds. Its object name is its text, less "&" and "…".
    QAction* add_action(QMenu& menu, const QString& text, const QKeySequence& keys, std::function<void()> act,
                        std::function<bool()> available = {});
    void build_file_menu();
    void build_run_menu();
    void build_view_menu();
    void build_help_menu();
    void build_toolbar();
    QAction* action(const QString& name) const { return findChild<QAction*>(name); }
    void refresh();
    void show_progress(const Progress& progress);
    void run();
    void save_suite();
    void import_logs(const QStringList& paths);
    void write_redacted_run();

    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

    Workspace* workspace_;
    MessageBar* messages_;
    GuardBar* guard_bar_;
    ViewTabs* views_;
    PageTabs* tabs_ = nullptr;
    bool is_guarded_ = false;  // the guard has a suite's ledger to go by
    QToolButton* baseline_ = nullptr;
    ElidedLabel* status_ = nullptr;
    QProgressBar* progress_ = nullptr;
    QAction* progress_slot_ = nullptr;
    bool was_busy_ = false;
    std::map<QAction*, std::function<bool()>> conditions_;
    Jobs exporting_;
};

}  // namespace isoprobe
