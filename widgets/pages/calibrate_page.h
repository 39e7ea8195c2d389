#pragma once

#include <QWidget>
#include <map>
#include <memory>

#include "engine/analysis/analysis.h"
#include "engine/suite/budget_edit.h"

class QComboBox;
class QDoubleSpinBox;
class QLabel;
class QPushButton;
class QTableWidget;

namespace isoprobe {

class LaneChart;
class NotesView;

/// The rollouts' pass rates with a gate to drag, and what that gate would falsely flag and catch.
class CalibratePage : public QWidget {
    Q_OBJECT
public:
    explicit CalibratePage(QWidget* parent = nullptr);

    /// Null while there is no finished run.
    void show_analysis(std::shared_ptr<const Analysis> analysis);
    void show_written(const QString& suite_path);

signals:
    void write_requested(const isoprobe::BudgetEdit& budget);

private:
    QWidget* build_controls();
    QWidget* build_outlook();
    void start_eval();
    void drag_gate(int lane, double at);
    void refresh();
    void show_chart();
    void show_outlook(const RouteCalibration& route);
    const EvalResult* result() const;
    /// The name under which the route's gate is kept: its own for a fallback, else "default".
    std::string gate_name(int route) const;
    const RouteCalibration* selected() const;

    std::shared_ptr<const Analysis> analysis_;
    BudgetEdit budget_;

    QComboBox* evals_ = nullptr;
    QComboBox* routes_ = nullptr;
    QComboBox* rollouts_ = nullptr;
    QDoubleSpinBox* gate_ = nullptr;
    QPushButton* write_ = nullptr;
    QLabel* written_ = nullptr;
    LaneChart* chart_;
    QLabel* false_alarms_ = nullptr;
    QLabel* drop_ = nullptr;
    QLabel* baseline_drop_ = nullptr;
    QTableWidget* outlooks_ = nullptr;
    NotesView* notes_;
};

}  // namespace isoprobe
