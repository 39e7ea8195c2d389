#include "widgets/pages/progress_strip.h"

#include <fmt/format.h>

#include <QGridLayout>
#include <QProgressBar>

#include "engine/base/text.h"
#include "widgets/parts/elided_label.h"

namespace isoprobe {
namespace {

constexpr int progress_columns = 5;

std::string progress_state(const Progress& progress, const RouteProgress& route, bool paused) {
    if (!progress.started) return route.status.empty() ? "getting ready" : route.status;
    if (!route.stopped.empty()) return "✗ stopped: " + route.stopped;
    std::vector<std::string> parts;
    if (route.throttled > 0) parts.push_back("⚠ throttled ×" + std::to_string(route.throttled));
    if (const std::int64_t errors = route.failed_attempts - route.throttled; errors > 0)
        parts.push_back("✗ " + counted(errors, "error"));
    const std::string left =
        route.done >= route.planned ? "done" : (paused ? "paused" : progress.time_left(route));
    if (!left.empty()) parts.push_back(left);
    return join(parts, " · ");
}

}  // namespace

ProgressStrip::ProgressStrip() {
    setObjectName("panel");
    setAccessibleName("Progress by route");
    setWidgetResizable(true);
    setWidget(new QWidget);
    widget()->setAutoFillBackground(false);
    viewport()->setAutoFillBackground(false);
    grid_ = new QGridLayout(widget());
    grid_->setContentsMargins(12, 6, 12, 6);
    grid_->setHorizontalSpacing(18);
    grid_->setVerticalSpacing(2);
}

void ProgressStrip::make_cells(std::size_t routes) {
    qDeleteAll(widget()->findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
    cells_.clear();
    for (int index = 0; index < static_cast<int>(routes); ++index) {
        const Cell cell{new ElidedLabel(Qt::ElideMiddle, "count"), new QProgressBar,
                        new ElidedLabel(Qt::ElideRight)};
        cell.bar->setTextVisible(false);
        int row = 3 * (index / progress_columns);
        for (QWidget* part : std::initializer_list<QWidget*>{cell.count, cell.bar, cell.state})
            grid_->addWidget(part, row++, index % progress_columns);
        cells_.push_back(cell);
    }
    setFixedHeight((routes > progress_columns ? 2 : 1) * (2 * fontMetrics().height() + 14) + 16);
}

void ProgressStrip::show_progress(const Progress& progress, bool paused) {
    if (progress.routes.size() != cells_.size()) make_cells(progress.routes.size());
    for (std::size_t index = 0; index < cells_.size(); ++index) {
        const RouteProgress& route = progress.routes[index];
        const Cell& cell = cells_[index];
        const QString name = one_line(route.name, 40);
        cell.count->show_text(
            progress.started ? name + to_qt(fmt::format(": {} of {}", route.done, route.planned)) : name);
        cell.state->show_text(one_line(progress_state(progress, route, paused), 600));
        cell.bar->setAccessibleName("Progress of " + name);
        cell.bar->setRange(0, progress.started ? 1000 : 0);
        if (route.planned > 0) cell.bar->setValue(static_cast<int>(1000 * route.done / route.planned));
    }
}

}  // namespace isoprobe
