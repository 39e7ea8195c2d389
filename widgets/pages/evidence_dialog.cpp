#include "widgets/pages/evidence_dialog.h"

#include <QBoxLayout>
#include <QDialogButtonBox>
#include <algorithm>

#include "engine/analysis/causes.h"
#include "engine/base/text.h"
#include "engine/report/evidence_wording.h"
#include "engine/report/wording.h"
#include "widgets/charts/curve_chart.h"
#include "widgets/charts/lane_chart.h"
#include "widgets/pages/panel.h"
#include "widgets/pages/variants_view.h"

namespace isoprobe {
namespace {

class EvidenceView : public VariantsView {
public:
    EvidenceView(const Suite& suite, const EvalResult& result, int route, const Cause* cause,
                 const KernelTrace* trace) {
        const Eval& eval = suite.evals[result.eval];
        if (cause != nullptr) write_cause(eval, *cause);
        if (trace != nullptr) {
            section("Down to the kernel");
            write(trace_sentence(eval, *trace), {});
        }
        if (!result.experiments.empty()) section("What was tried on " + suite.routes[route].name);
        for (const Experiment& experiment : result.experiments) {
            if (experiment.route != route || (cause != nullptr && experiment.cause == cause->kind)) continue;
            paragraph(4);
            write(name_of(experiment.cause) + ": " + result_words(experiment.result) + ". ",
                  {experiment.result == Experiment::Result::Shown ? theme::bad : theme::ink, true});
            write(experiment.summary, {theme::muted});
        }
        commit();
    }

private:
    void section(const std::string& title) {
        paragraph(14);
        write(title, {theme::accent, true});
        paragraph(2);
    }

    void write_cause(const Eval& eval, const Cause& cause) {
        write(cause.evidence, {});
        if (!cause.detail.cases.empty()) {
            std::vector<std::string> names;
            for (const int index : cause.detail.cases) names.push_back(eval.cases[index].name);
            paragraph(4);
            write(counted(std::ssize(names), "case") + ": " + printable(join(names), 300), {theme::muted});
        }
        section("Remedy");
        write(cause.remedy, {});
        if (cause.detail.fork) write_fork(eval, *cause.detail.fork);
    }

    void write_fork(const Eval& eval, const Fork& fork) {
        section("The fork");
        write(fork_sentence(eval, fork), {});
        const Parting parting = first_parting(fork.variants[0], fork.variants[1]);
        for (std::size_t which = 0; which < 2; ++which) {
            paragraph(8);
            write(" " + fork.sources[which] + " ", {theme::ink, true, theme::variant_colour(which)});
            paragraph(3);
            write_marked(fork.variants[which].compared, parting.offset, parting.pieces[which]);
        }
        if (const Table table = fork_table(fork); !table.empty()) {
            paragraph(8);
            write(trim(format_table(table, 0)), {.monospace = true});
        }
    }
};

/// A trace speaks of load alone, so it stands only beside that cause, or in the route's own record.
const KernelTrace* trace_for(const EvalResult& result, int route, const Cause* cause) {
    const auto found = std::ranges::find(result.traces, route, &KernelTrace::route);
    const bool relevant =
        cause == nullptr || cause->kind == CauseKind::BatchLoad || cause->kind == CauseKind::NotObservable;
    return relevant && found != result.traces.end() ? &*found : nullptr;
}

}  // namespace

EvidenceDialog::EvidenceDialog(const Suite& suite, const EvalResult& result, int route, const Cause* cause,
                               QWidget* parent)
    : QDialog(parent) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle("Evidence");
    const KernelTrace* trace = trace_for(result, route, cause);
    auto* text = new Panel("Evidence", new EvidenceView(suite, result, route, cause, trace));
    text->set_title(
        to_qt(printable(cause == nullptr ? suite.routes[route].name
                                         : join(route_names(suite, cause->routes)) + ": " +
                                               cause_title(cause->kind) + " (" + grade_of(*cause) + ")")));

    std::vector<std::pair<QWidget*, int>> charts;
    const Experiment* load = experiment_on(result, route, CauseKind::BatchLoad);
    if (const Grounds* evidence =
            cause != nullptr ? &cause->detail : (load != nullptr ? &load->detail : nullptr);
        evidence != nullptr && !evidence->arms.empty()) {
        auto* bars = new LaneChart;
        bars->set_lanes(arm_lanes(*evidence, route));
        auto* panel = new Panel("Arms", bars);
        panel->set_caption(bars->lanes().caption);
        charts.emplace_back(panel, 40);
    }
    const bool by_layer = trace != nullptr && !trace_curve(*trace).curves.empty();
    if (by_layer || (cause != nullptr && !result.survival.empty())) {
        auto* curves = new CurveChart;
        curves->set_curves(by_layer ? trace_curve(*trace) : survival_curves(suite, result));
        auto* panel = new Panel(by_layer ? "Layer trace" : "Where replies part", curves);
        panel->set_caption(curves->curves().caption);
        charts.emplace_back(panel, 60);
    }

    QVBoxLayout* layout = page_layout(this);
    layout->addWidget(
        charts.empty() ? text : split(Qt::Horizontal, {{text, 56}, {split(Qt::Vertical, charts), 44}}), 1);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    layout->addWidget(buttons);
    resize(charts.empty() ? 720 : 1120, 660);
}

}  // namespace isoprobe
