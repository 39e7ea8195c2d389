#include "widgets/pages/evidence_dialog.h"

#include <QBoxLayout>
#include <QDialogButtonBox>
#include <algorithm>

#include "engine/analysis/causes/causes.h"
#include "engine/base/text.h"
#include "engine/report/document/cause_text.h"
#include "engine/report/document/curve_data.h"
#include "engine/report/document/evidence_wording.h"
#include "engine/report/document/lane_data.h"
#include "engine/report/document/wording.h"
#include "widgets/charts/chart.h"
#include "widgets/parts/message_bar.h"
#include "widgets/parts/panel.h"
#include "widgets/parts/plain_document.h"

namespace isoprobe {

EvidenceDialog::EvidenceDialog(const Suite& suite, const EvalResult& result, int route, const Cause* cause,
                               QWidget* parent)
    : QDialog(parent) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle("Evidence");
    const KernelTrace* trace = trace_for(result, route, cause);
    auto* document = new PlainDocument;
    document->show_text(evidence_text(suite, result, route, cause));
    auto* text = new Panel("Evidence", document);
    text->set_title(
        to_qt(printable(cause == nullptr ? suite.routes[route].name
                                         : join(route_names(suite, cause->routes)) + ": " +
                                               cause_title(cause->kind) + " (" + grade_of(*cause) + ")")));

    const auto chart_panel = [](const QString& title, const ChartData& metrics) {
        auto* chart = new Chart;
        chart->set_chart(metrics);
        auto* panel = new Panel(title, chart);
        panel->set_caption(chart_caption(metrics));
        return panel;
    };
    std::vector<std::pair<QWidget*, int>> charts;
    const Experiment* load = experiment_on(result, route, CauseKind::BatchLoad);
    if (const Evidence* evidence =
            cause != nullptr ? &cause->detail : (load != nullptr ? &load->detail : nullptr);
        evidence != nullptr && !evidence->arms.empty()) {
        charts.emplace_back(chart_panel("Arms", arm_lanes(*evidence, route)), 40);
    }
    const bool by_layer = trace != nullptr && !trace_curve(*trace).curves.empty();
    if (by_layer || (cause != nullptr && !result.survival.empty())) {
        charts.emplace_back(by_layer ? chart_panel("Layer trace", trace_curve(*trace))
                                     : chart_panel("Where replies diverge", survival_curves(suite, result)),
                            60);
    }

    QVBoxLayout* layout = page_layout(this);
    layout->addWidget(new MessageBar);
    layout->addWidget(charts.empty()
                          ? text
                          : split("evidence", Qt::Horizontal,
                                  {{text, 56}, {split("evidence-charts", Qt::Vertical, charts), 44}}),
                      1);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    layout->addWidget(buttons);
    resize(charts.empty() ? 720 : 1120, 620);
}

}  // namespace isoprobe
