// What both kinds of chart do to Qt Charts. Only this folder includes it.
#pragma once

#include <QCategoryAxis>
#include <QChartView>
#include <QGraphicsLayout>

#include "widgets/models/chart_data.h"

namespace isoprobe {

inline void make_bare(QChartView& view) {
    view.setRenderHint(QPainter::Antialiasing);
    view.setFrameShape(QFrame::NoFrame);
    view.chart()->setBackgroundRoundness(0);
    view.chart()->setMargins({});
    view.chart()->setMinimumSize(1, 1);
    view.chart()->layout()->setContentsMargins(0, 0, 0, 0);
}

/// Qt Charts parses every label as HTML.
inline void set_axis(QCategoryAxis& axis, const Axis& scale, const QFont& font, bool titled) {
    for (const QString& label : axis.categoriesLabels()) axis.remove(label);
    axis.setStartValue(scale.range.low - 1);
    for (const Tick& tick : scale.ticks) axis.append(tick.label.toHtmlEscaped(), tick.at);
    axis.setRange(scale.range.low, scale.range.high);
    axis.setTruncateLabels(false);
    axis.setLabelsPosition(QCategoryAxis::AxisLabelsPositionOnValue);
    axis.setLinePenColor(theme::rule);
    axis.setGridLineColor(theme::rule);
    axis.setLabelsFont(scaled(font, 0.88));
    axis.setLabelsColor(theme::muted);
    axis.setTitleFont(scaled(font, 0.88));
    axis.setTitleBrush(theme::muted.shown());
    axis.setTitleText(titled ? scale.title.toHtmlEscaped() : "");
}

inline bool changes_the_look(const QEvent& event) {
    return event.type() == QEvent::StyleChange || event.type() == QEvent::FontChange;
}

}  // namespace isoprobe
