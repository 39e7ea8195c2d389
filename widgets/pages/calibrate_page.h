#pragma once

#include "engine/report/document/styled_text.h"
#include "engine/workflows/calibrate.h"
#include "engine/workflows/gate_choice.h"
#include "widgets/parts/page.h"
#include "widgets/state/selection.h"
#include "widgets/state/session.h"

class QComboBox;
class QDoubleSpinBox;
class QLabel;
class QPushButton;
class QTableWidget;

namespace isoprobe {

class Chart;
class EvalTabs;
class Panel;
class PlainDocument;

/// The rollouts' rates with a gate to drag, and what that gate would falsely flag and catch.
class CalibratePage : public Page {
public:
    CalibratePage(Session& session, Selection& selection);

    void refresh() override;
    QWidget* first_focus() override;

private:
    QWidget* build_controls();
    QWidget* build_error_rates();
    void write_budget();
    void drag_gate(int lane, double at);
    void show_budget();
    void show_chart();
    Calibration with_dragged_gates();
    void show_error_rates(const Calibration& moved);
    void weigh_choice();
    void show_choice(const std::optional<FalseAlarms>& false_alarms);
    const EvalResult* result() const;
    /// The name under which the route's gate is kept: its own for a fallback, else "default".
    std::string gate_name(int route) const;
    const RouteCalibration* selected() const;
    RateKind kind() const { return result()->calibration.kind; }
    void add_budget_notes(std::vector<Note>& notes) const;

    Session& session_;
    Selection& selection_;
    std::shared_ptr<const Analysis> analysis_;  // null while there is no finished run
    int eval_ = 0;
    BudgetEdit budget_;
    std::optional<GateChoice> gate_choice_;

    EvalTabs* evals_;
    QComboBox* routes_ = nullptr;
    QComboBox* rollouts_ = nullptr;
    QDoubleSpinBox* gate_ = nullptr;
    QPushButton* write_ = nullptr;
    QPushButton* apply_ = nullptr;
    Chart* chart_;
    Panel* chart_panel_ = nullptr;
    QLabel* false_alarms_ = nullptr;
    QLabel* false_alarm_parts_ = nullptr;
    QLabel* drop_ = nullptr;
    QLabel* baseline_drop_ = nullptr;
    QTableWidget* error_rates_ = nullptr;
    QTableWidget* choice_ = nullptr;
    Panel* choice_panel_ = nullptr;
    PlainDocument* notes_;
    Jobs weighing_;
};

}  // namespace isoprobe
