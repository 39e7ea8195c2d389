// What both kinds of chart do to Qt Charts. Only this folder includes it.
#pragma once

#include <QCategoryAxis>
#include <QChartView>
#include <QGraphicsLayout>
#include <QHelpEvent>
#include <QToolTip>

#include "engine/report/document/chart_data.h"
#include "widgets/models/theme.h"

namespace isoprobe {

/// A bare chart that is drawn again when the theme or the font changes, and explains itself on hover.
class ChartView : public QChartView {
public:
    ChartView() {
        setRenderHint(QPainter::Antialiasing);
        setFrameShape(QFrame::NoFrame);
        setFocusPolicy(Qt::NoFocus);
        setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
        chart()->setBackgroundRoundness(0);
        chart()->setMargins({});
        chart()->setMinimumSize(1, 1);
        chart()->layout()->setContentsMargins(0, 0, 0, 0);
    }

    virtual void redraw() = 0;

    bool titled = false;

protected:
    virtual QString words_at(QPointF place) const = 0;

    void changeEvent(QEvent* event) override {
        QChartView::changeEvent(event);
        if (event->type() == QEvent::StyleChange || event->type() == QEvent::FontChange) redraw();
    }

    bool viewportEvent(QEvent* event) override {
        if (event->type() != QEvent::ToolTip) return QChartView::viewportEvent(event);
        const auto& help = static_cast<const QHelpEvent&>(*event);
        QToolTip::showText(help.globalPos(), plain_tooltip(words_at(help.pos())), this);
        return true;
    }
};

/// Qt Charts parses every label as HTML.
inline void set_axis(QCategoryAxis& axis, const Axis& scale, const QFont& font, bool titled) {
    for (const QString& label : axis.categoriesLabels()) axis.remove(label);
    axis.setStartValue(scale.range.low - 1);
    for (const Tick& tick : scale.ticks) axis.append(to_qt(tick.label).toHtmlEscaped(), tick.at);
    axis.setRange(scale.range.low, scale.range.high);
    axis.setTruncateLabels(false);
    axis.setLabelsPosition(QCategoryAxis::AxisLabelsPositionOnValue);
    axis.setLinePenColor(theme::rule);
    axis.setGridLineColor(theme::rule);
    axis.setLabelsFont(scaled(font, 0.88));
    axis.setLabelsColor(theme::muted);
    axis.setTitleFont(scaled(font, 0.88));
    axis.setTitleBrush(theme::muted.shown());
    axis.setTitleText(titled ? to_qt(scale.title).toHtmlEscaped() : "");
}

}  // namespace isoprobe
