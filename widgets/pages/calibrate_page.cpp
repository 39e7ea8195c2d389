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

#include "engine/analysis/statistics/gate_errors.h"
#include "engine/base/text.h"
#include "engine/report/document/calibration_report.h"
#include "engine/report/document/lane_data.h"
#include "engine/report/document/reply_text.h"
#include "engine/report/document/wording.h"
#include "engine/workflows/evaluate.h"
#include "widgets/charts/chart.h"
#include "widgets/parts/eval_tabs.h"
#include "widgets/parts/file_dialogs.h"
#include "widgets/parts/message_bar.h"
#include "widgets/parts/tables.h"

#include "engine/analysis/gate/budget.h"
#include "engine/report/document/agreement_sections.h"
#include "widgets/parts/panel.h"
#include "widgets/parts/plain_document.h"

namespace isoprobe {
namespace {

QStringList error_rate_meanings() {
    return {"How many times a gated run asks each case.",
            "How often the whole budget would fail a run though nothing had changed.",
            "The smallest fall in the rate that this gate fails in four runs of five.",
            "The same for the check against the baseline file, which is more sensitive."};
}

}  // namespace

CalibratePage::CalibratePage(Session& session, Selection& selection)
    : session_(session),
      selection_(selection),
      evals_(new EvalTabs(selection)),
      chart_(new Chart),
      notes_(new PlainDocument) {
    chart_panel_ = new Panel("Rollout pass rates", chart_);
    chart_->lanes().on_drag(std::bind_front(&CalibratePage::drag_gate, this));
    notes_->on_link([this](const QString&, int index) {
        selection_.show_cases(selection_.eval(), selected()->route, {}, index);
    });
    auto* error_rates_panel = new Panel("What this gate would do", build_error_rates());
    error_rates_panel->set_caption(
        "False alarms are for all routes and evals. A drop is caught when it fails four runs in five.");
    choice_ = plain_table("gate-choice");
    choice_->setAccessibleName("The fixed and the sequential gate");
    choice_->setSelectionMode(QAbstractItemView::NoSelection);
    choice_panel_ = new Panel("Fixed or sequential", choice_);
    QVBoxLayout* layout = page_layout(this);
    layout->addWidget(build_controls());
    layout->addWidget(
        split("calibrate", Qt::Horizontal,
              {{split("calibrate-choice", Qt::Vertical, {{chart_panel_, 52}, {choice_panel_, 48}}), 54},
               {split("calibrate-notes", Qt::Vertical,
                      {{error_rates_panel, 52}, {new Panel("Where the variance comes from", notes_), 48}}),
                46}}),
        1);
}

QWidget* CalibratePage::first_focus() {
    return gate_;
}

QWidget* CalibratePage::build_controls() {
    auto* bar = new QWidget;
    auto* layout = new QHBoxLayout(bar);
    layout->setContentsMargins(0, 4, 0, 0);
    const auto add = [&]<class Control>(const QString& name, Control* control) {
        QLabel* label = short_label("caption", name);
        control->setAccessibleName(name);
        layout->addWidget(label);
        layout->addWidget(control);
        layout->addSpacing(12);
        return control;
    };
    layout->addWidget(evals_);
    routes_ = add("Route", choice_box("Route"));
    gate_ = add("Gate", new QDoubleSpinBox);
    rollouts_ = add("Rollouts", new QComboBox);
    gate_->setToolTip("The rate below which a route fails the gate.");
    rollouts_->setToolTip("How many times a gated run asks each case.");
    gate_->setRange(0, 1);
    gate_->setSingleStep(0.01);
    for (const int rollouts : assessed_rollouts) rollouts_->addItem(QString::number(rollouts), rollouts);
    rollouts_->setCurrentIndex(rollouts_->findData(gate_rollouts));
    layout->addStretch();
    layout->addWidget(
        apply_ = button("Apply proposal", [this] { session_.compare_again(eval_, result()->proposal); }));
    apply_->setToolTip("Compare this run's replies by the proposed settings. It sends no request.");
    layout->addWidget(write_ = main_button("Write to suite", [this] { write_budget(); }));

    connect(routes_, &QComboBox::currentIndexChanged, this,
            [this] { selection_.select_route(selected()->route); });
    connect(rollouts_, &QComboBox::currentIndexChanged, this, &CalibratePage::show_budget);
    connect(gate_, &QDoubleSpinBox::valueChanged, this,
            [this](double gate) { drag_gate(routes_->currentIndex(), gate); });
    return bar;
}

QWidget* CalibratePage::build_error_rates() {
    auto* box = new QWidget;
    auto* layout = new QGridLayout(box);
    layout->setContentsMargins(0, 8, 0, 0);
    int column = 0;
    for (const auto& [label, title] : {std::pair{&false_alarms_, "false alarms"},
                                       {&drop_, "drop caught"},
                                       {&baseline_drop_, "drop caught by the baseline"}}) {
        *label = plain_label(title);
        (*label)->setToolTip(error_rate_meanings()[column + 1]);
        (*label)->setFont(scaled(font(), 1.6, true));
        layout->addWidget(*label, 0, column);
        layout->addWidget(plain_label("caption", title), 1, column);
        layout->setColumnStretch(column++, 1);
    }
    error_rates_ = plain_table("outlooks");
    error_rates_->setAccessibleName("Error rates by rollouts");
    error_rates_->setSelectionMode(QAbstractItemView::NoSelection);

    layout->addWidget(error_rates_, 2, 0, 1, column);
    layout->addWidget(false_alarm_parts_ = plain_label("false-alarm-parts"), 3, 0, 1, column);
    layout->setRowStretch(2, 1);
    return box;
}

const EvalResult* CalibratePage::result() const {
    return analysis_ ? &analysis_->evals[eval_] : nullptr;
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

void CalibratePage::refresh() {
    const std::shared_ptr<const Analysis> finished =
        session_.phase() == Session::Phase::Done ? session_.analysis() : nullptr;
    evals_->show_evals(*session_.analysis(), false);
    const QSignalBlocker quiet(routes_);
    if (finished != analysis_ || selection_.eval() != eval_) {
        analysis_ = finished;
        eval_ = selection_.eval();
        routes_->clear();
        weigh_choice();
        if (result() != nullptr && result()->calibration.has_budget) {
            budget_ = recommended_budget(*analysis_->suite, *result());
            for (const RouteCalibration& route : result()->calibration.routes)
                routes_->addItem(one_line(analysis_->suite->routes[route.route].name, 40), route.route);
        }
    }
    if (const int index = routes_->findData(selection_.route().value_or(-1)); index >= 0)
        routes_->setCurrentIndex(index);
    show_budget();
}

void CalibratePage::weigh_choice() {
    gate_choice_.reset();
    if (!analysis_ || !analysis_->design.is_representative()) return weighing_.drop();
    weighing_.replace([this, run = session_.opened().run, analysis = analysis_] {
        return [this, choice = weigh_gates(*run, *analysis)] {
            gate_choice_ = choice;
            show_budget();
        };
    });
}

void CalibratePage::show_choice(const std::optional<FalseAlarms>& false_alarms) {
    std::optional<GateChoice> choice = gate_choice_;
    if (choice && false_alarms) choice->fixed.false_alarm = false_alarms->total();
    fill_table(*choice_, choice ? gate_choice_table(*choice) : Table{{""}});
    choice_panel_->set_caption(choice ? to_qt(gate_choice_caption(*choice)) : QString());
}

void CalibratePage::drag_gate(int lane, double at) {
    if (selected() == nullptr) return;
    routes_->setCurrentIndex(lane);
    budget_.gates(kind())[gate_name(selected()->route)] = std::round(100 * std::clamp(at, 0.0, 1.0)) / 100;
    show_budget();
}

void CalibratePage::write_budget() {
    BudgetEdit budget = budget_;
    for (const RouteCalibration& route : result()->calibration.routes) {
        const auto own = budget.gates(kind()).find(analysis_->suite->routes[route.route].name);
        if (own != budget.gates(kind()).end()) own->second = budget_.gates(kind()).at(gate_name(route.route));
    }
    const std::shared_ptr<const Run> calibrated = session_.opened().run;
    QString path = to_qt(session_.known_suite());
    if (path.isEmpty() || path.toStdString() == lab_suite_path())
        path = ask_for_file(*this, "The suite to write to", suite_files);
    std::vector<std::string> changes;
    if (!path.isEmpty() &&
        attempt(*this, [&] { changes = write_contract(path.toStdString(), *calibrated, {budget}); }))
        announce(*this, to_qt(join(changes, " ")) + " The budget is written to " + path);
}

void CalibratePage::show_budget() {
    const RouteCalibration* route = selected();

    budget_.rollouts = rollouts_->currentData().toInt();
    for (QWidget* control : std::initializer_list<QWidget*>{routes_, gate_, rollouts_})
        control->setEnabled(route != nullptr);
    write_->setEnabled(result() != nullptr && result()->calibration.has_budget &&
                       analysis_->design.is_representative() && analysis_->design.is_whole() &&
                       !session_.busy());
    apply_->setVisible(result() != nullptr && !result()->proposal.empty());
    apply_->setEnabled(!session_.busy());
    std::vector<Note> notes;
    std::optional<FalseAlarms> false_alarms = analysis_ ? analysis_->false_alarms : std::nullopt;
    if (route != nullptr) {
        show_chart();
        const Calibration moved = with_dragged_gates();
        show_error_rates(moved);
        false_alarms = false_alarms_of(*analysis_, budget_.rollouts, eval_, &moved);
        for (const NoisyCase& each : route->noisy_cases) {
            const Case& spec = analysis_->suite->evals[result()->eval].cases[each.index];
            notes.push_back({"case " + printable(spec.name, 24),
                             " gives " + percent(each.share) + " of the variance, and " +
                                 (kind() == RateKind::PassRate ? "passes " : "agrees ") + percent(each.rate) +
                                 ": " + printable(case_input(spec), 70),
                             tone::accent, false, "case:" + std::to_string(each.index)});
        }
        if (notes.empty()) notes.push_back({"", no_noisy_case(kind())});
    } else {
        chart_->set_chart({});
        chart_panel_->set_title("Rollout rates");
        chart_panel_->set_caption({});
        fill_table(*error_rates_, error_rates_header());
        for (QLabel* label : {false_alarms_, drop_, baseline_drop_}) label->setText("–");
        if (result() == nullptr)
            notes.push_back(
                {"",
                 session_.busy()
                     ? "The budget appears when the run, and any judging of its replies, has finished."
                     : "Calibration needs a finished run with several rollouts. Fifty give a firm budget."});
    }
    false_alarm_parts_->setText(false_alarms ? to_qt(false_alarm_sentence(*false_alarms)) : QString());
    if (result() != nullptr) add_budget_notes(notes);
    show_choice(budget_.rollouts == gate_rollouts ? false_alarms : std::nullopt);
    notes_->show_notes(notes);
}

void CalibratePage::add_budget_notes(std::vector<Note>& notes) const {
    if (result()->sequential)
        notes.push_back(
            {"", "A sequential run chose its requests by their results, so it gives no calibration."});
    if (analysis_->design.is_audit())
        notes.push_back({"", "An audit asks its own questions, so it gives no calibration."});
    if (!result()->proposal.empty())
        notes.insert(notes.begin(), {"Proposal: ",
                                     "many replies differ in ways that may be harmless. If they are, press "
                                     "Apply proposal to compare them so:\n" +
                                         join(proposal_lines(result()->proposal), "\n"),
                                     tone::accent});
    for (const std::string& warning : result()->calibration.warnings)
        notes.push_back({"Warning: ", warning, tone::doubt, true});
    if (analysis_->false_alarms) notes.push_back({"", coverage_advice(analysis_->coverage), tone::ink, true});
}

void CalibratePage::show_chart() {
    std::vector<RateLane> lanes;
    for (const RouteCalibration& route : result()->calibration.routes) {
        RouteResult measured = result()->of_route(route.route);
        measured.agreement = measured.own_agreement;
        lanes.push_back(rate_lane(session_.opened(), eval_, measured, kind()));
        lanes.back().gate = budget_.gates(kind()).at(gate_name(route.route));
    }
    // The axis follows the recommended gates, so that it holds still under a drag.
    const double lowest = std::ranges::min(result()->calibration.routes, {}, &RouteCalibration::gate).gate;
    chart_->set_chart(rate_lanes(lanes, kind(), {std::max(0.0, lowest - 0.04), 0}));
    chart_->lanes().mark_route(lanes.size() > 1 ? std::optional(selected()->route) : std::nullopt);
    chart_panel_->set_title(kind() == RateKind::PassRate ? "Rollout pass rates" : "Rollout agreement");
    chart_panel_->set_caption("Drag the gate. " + chart_caption(chart_->shown()));
}

Calibration CalibratePage::with_dragged_gates() {
    std::map<int, double> gates;
    for (const RouteCalibration& route : result()->calibration.routes)
        gates[route.route] = budget_.gates(kind()).at(gate_name(route.route));
    Calibration moved = result()->calibration;
    move_gates(*result(), gates, moved);
    return moved;
}

void CalibratePage::show_error_rates(const Calibration& moved) {
    const RouteCalibration& route = moved.routes[routes_->currentIndex()];
    const QSignalBlocker quiet(gate_);
    if (gate_->value() != route.gate) gate_->setValue(route.gate);
    const Table table = error_rates_table(*analysis_, eval_, moved, {&route, 1});
    fill_table(*error_rates_, table, error_rate_meanings());
    const std::vector<std::string>& chosen = table[rollouts_->currentIndex() + 1];
    false_alarms_->setText(to_qt(chosen[1]));
    drop_->setText(to_qt(chosen[2]));
    baseline_drop_->setText(to_qt(chosen[3]));
}

}  // namespace isoprobe
