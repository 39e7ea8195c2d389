#pragma once

#include <QWidget>

#include "engine/history/history.h"

class QTableWidget;

namespace isoprobe {

class LaneChart;
class NotesView;
class Panel;

/// A function's runs, and the comparison of two of them.
class HistoryPage : public QWidget {
    Q_OBJECT
public:
    explicit HistoryPage(QWidget* parent = nullptr);

    /// Selects the first breach, or else the newest run.
    void show_history(History history);
    void show_comparison(const Comparison& comparison);

signals:
    void compare_requested(const QString& old_path, const QString& new_path);
    void open_requested(const QString& path);

private:
    void compare_selected();

    History history_;
    QTableWidget* runs_;
    LaneChart* chart_;
    NotesView* findings_;
    Panel* runs_panel_;
    Panel* findings_panel_;
};

}  // namespace isoprobe
