#include "widgets/pages/calibrate_page.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QGridLayout>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QTableWidget>
#include <cmath>

#include "engine/analysis/rollout_rates.h"
#include "engine/base/text.h"
#include "engine/report/calibration_report.h"
#include "engine/report/wording.h"
#include "widgets/charts/lane_chart.h"
#include "widgets/models/cases_model.h"
#include "widgets/pages/panel.h"
#include "widgets/pages/plain_document.h"

namespace isoprobe {

CalibratePage::CalibratePage(QWidget* parent)
    : QWidget(parent), chart_(new LaneChart), notes_(new NotesView) {
    auto* chart_panel = new Panel("Rollout pass rates", chart_);
    chart_panel->set_caption("How many rollouts had each pass rate. Drag the dashed gate.");
    chart_->on_drag(std::bind_front(&CalibratePage::drag_gate, this));
    auto* outlook_panel = new Panel("What this gate would do", build_outlook());
    outlook_panel->set_caption(
        "If conditions stay as calibrated. A drop is caught when it fails four runs in five.");
    QVBoxLayout* layout = page_layout(this);
    layout->addWidget(build_controls());
    layout->addWidget(split(Qt::Horizontal,
                            {{chart_panel, 56},
                             {split(Qt::Vertical, {{outlook_panel, 46},
                                                   {new Panel("Where the variance comes from", notes_), 54}}),
                              44}}),
                      1);
    refresh();
}

QWidget* CalibratePage::build_controls() {
    auto* bar = new QWidget;
    auto* layout = new QHBoxLayout(bar);
    layout->setContentsMargins(0, 4, 0, 0);
    const auto add = [&]<class Control>(const QString& name, Control* control) {
        QLabel* label = plain_label("caption", name);
        label->setWordWrap(false);
        control->setAccessibleName(name);
        layout->addWidget(label);
        layout->addWidget(control);
        layout->addSpacing(12);
        return control;
    };
    evals_ = add("Eval", new QComboBox);
    routes_ = add("Route", new QComboBox);
    gate_ = add("Gate", new QDoubleSpinBox);
    rollouts_ = add("Rollouts", new QComboBox);
    for (QComboBox* box : {evals_, routes_}) box->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    gate_->setRange(0, 1);
    gate_->setSingleStep(0.01);
    for (const int rollouts : outlook_rollouts) rollouts_->addItem(QString::number(rollouts), rollouts);
    rollouts_->setCurrentIndex(rollouts_->findData(gate_rollouts));
    layout->addWidget(written_ = plain_label("caption"), 1);
    written_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    layout->addWidget(write_ = new QPushButton("Write to suite"));

    connect(evals_, &QComboBox::currentIndexChanged, this, &CalibratePage::start_eval);
    for (QComboBox* box : {routes_, rollouts_})
        connect(box, &QComboBox::currentIndexChanged, this, &CalibratePage::refresh);
    connect(gate_, &QDoubleSpinBox::valueChanged, this,
            [this](double gate) { drag_gate(routes_->currentIndex(), gate); });
    connect(write_, &QPushButton::clicked, this, [this] {
        BudgetEdit budget = budget_;
        for (const RouteCalibration& route : result()->calibration.routes) {
            const auto own = budget.pass_rates.find(analysis_->suite->routes[route.route].name);
            if (own != budget.pass_rates.end()) own->second = budget_.pass_rates.at(gate_name(route.route));
        }
        emit write_requested(budget);
    });
    return bar;
}

QWidget* CalibratePage::build_outlook() {
    auto* box = new QWidget;
    auto* layout = new QGridLayout(box);
    layout->setContentsMargins(0, 8, 0, 0);
    int column = 0;
    for (const auto& [label, title] : {std::pair{&false_alarms_, "false alarms"},
                                       {&drop_, "drop caught"},
                                       {&baseline_drop_, "drop caught with a baseline"}}) {
        *label = plain_label(title);
        (*label)->setFont(QFont(font().family(), font().pointSize() * 2, QFont::Bold));
        layout->addWidget(*label, 0, column);
        layout->addWidget(plain_label("caption", title), 1, column);
        layout->setColumnStretch(column++, 1);
    }
    outlooks_ = plain_table();
    outlooks_->setSelectionMode(QAbstractItemView::NoSelection);
    outlooks_->horizontalHeader()->setSectionResizeMode(QHeaderView::ResizeToContents);
    layout->addWidget(outlooks_, 2, 0, 1, column);
    layout->setRowStretch(2, 1);
    return box;
}

const EvalResult* CalibratePage::result() const {
    return analysis_ && evals_->currentIndex() >= 0 ? &analysis_->evals[evals_->currentData().toInt()]
                                                    : nullptr;
}

const RouteCalibration* CalibratePage::selected() const {
    return result() != nullptr && routes_->currentIndex() >= 0
               ? &result()->calibration.routes[routes_->currentIndex()]
               : nullptr;
}

std::string CalibratePage::gate_name(int route) const {
    const Route& spec = analysis_->suite->routes[route];
    return spec.fallback ? spec.name : "default";
}

void CalibratePage::show_analysis(std::shared_ptr<const Analysis> analysis) {
    if (analysis == analysis_) return;
    analysis_ = std::move(analysis);
    const QSignalBlocker quiet(evals_);
    evals_->clear();
    for (int eval = 0; analysis_ && eval < std::ssize(analysis_->evals); ++eval) {
        const Eval& spec = analysis_->suite->evals[eval];
        if (spec.is_scored()) evals_->addItem(to_qt(printable(spec.name, 40)), eval);
    }
    start_eval();
}

void CalibratePage::start_eval() {
    const QSignalBlocker quiet(routes_);
    routes_->clear();
    if (result() != nullptr && result()->calibration.gate) {
        budget_ = recommended_budget(*analysis_->suite, *result());
        for (const RouteCalibration& route : result()->calibration.routes)
            routes_->addItem(to_qt(printable(analysis_->suite->routes[route.route].name)));
    }
    refresh();
}

void CalibratePage::drag_gate(int lane, double at) {
    if (selected() == nullptr) return;
    const QSignalBlocker quiet(routes_);
    routes_->setCurrentIndex(lane);
    budget_.pass_rates[gate_name(selected()->route)] = std::round(100 * std::clamp(at, 0.0, 1.0)) / 100;
    refresh();
}

void CalibratePage::show_written(const QString& suite_path) {
    written_->setText("Written to " + suite_path);
}

void CalibratePage::refresh() {
    const RouteCalibration* route = selected();
    written_->clear();
    budget_.rollouts = rollouts_->currentData().toInt();
    for (QWidget* control : std::initializer_list<QWidget*>{routes_, gate_, rollouts_, write_})
        control->setEnabled(route != nullptr);
    std::vector<Note> notes;
    if (route != nullptr) {
        show_chart();
        show_outlook(*route);
        for (const NoisyCase& each : route->noisy_cases) {
            const Case& spec = analysis_->suite->evals[result()->eval].cases[each.index];
            notes.push_back({percent(each.share) + " ", "case " + printable(spec.name, 24) + ", passes " +
                                                            percent(each.pass_rate) + ": " +
                                                            printable(case_input(spec), 70)});
        }
        if (notes.empty()) notes.push_back({"", "No case both passed and failed on this route."});
    } else {
        chart_->set_lanes({});
        fill_table(*outlooks_, outlook_table({}));
        for (QLabel* label : {false_alarms_, drop_, baseline_drop_}) label->setText("–");
        notes.push_back({"",
                         "Calibration needs a finished run with right answers and several rollouts. Fifty "
                         "give a firm budget."});
    }
    for (const std::string& warning :
         result() != nullptr ? result()->calibration.warnings : std::vector<std::string>())
        notes.push_back({"Warning: ", warning, theme::doubt, true});
    notes_->show_notes(notes);
}

void CalibratePage::show_chart() {
    std::vector<RateLane> lanes;
    for (const RouteCalibration& route : result()->calibration.routes) {
        const double gate = budget_.pass_rates.at(gate_name(route.route));
        const PassRate& rate = result()->of_route(route.route).pass_rate;
        lanes.push_back({analysis_->suite->routes[route.route].name, route.route, rate.per_rollout,
                         "p10 " + percent(rate.p10), gate});
    }
    // The axis follows the recommended gates, so that it holds still under a drag.
    const double lowest = std::ranges::min(result()->calibration.routes, {}, &RouteCalibration::gate).gate;
    chart_->set_lanes(rate_lanes(lanes, std::max(0.0, lowest - 0.04)));
}

void CalibratePage::show_outlook(const RouteCalibration& route) {
    const double gate = budget_.pass_rates.at(gate_name(route.route));
    const QSignalBlocker quiet(gate_);
    if (gate_->value() != gate) gate_->setValue(gate);
    const RouteResult& measured = result()->of_route(route.route);
    std::vector<GateOutlook> outlooks;
    for (const int rollouts : outlook_rollouts)
        outlooks.push_back(
            assess_gate(measured.pass_rate.per_rollout, measured.scored_cases, gate, rollouts));
    const Table table = outlook_table(outlooks);
    fill_table(*outlooks_, table);
    const std::vector<std::string>& chosen = table[rollouts_->currentIndex() + 1];
    false_alarms_->setText(to_qt(chosen[1]));
    drop_->setText(to_qt(chosen[2]));
    baseline_drop_->setText(to_qt(chosen[3]));
}

}  // namespace isoprobe
