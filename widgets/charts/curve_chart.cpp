#include "widgets/charts/curve_chart.h"

#include <QBoxLayout>
#include <QCategoryAxis>
#include <QChartView>
#include <QGraphicsLayout>
#include <QLineSeries>

#include "widgets/theme.h"

namespace isoprobe {
namespace {

QAbstractAxis* axis_for(const CurveAxis& scale, const QFont& font) {
    auto* axis = new QCategoryAxis;
    axis->setRange(scale.range.low, scale.range.high);
    axis->setStartValue(scale.range.low - 1);
    for (const Tick& tick : scale.ticks) axis->append(tick.label, tick.at);
    axis->setTruncateLabels(false);
    axis->setLabelsPosition(QCategoryAxis::AxisLabelsPositionOnValue);
    axis->setLinePenColor(theme::rule);
    axis->setGridLineColor(theme::backdrop);
    axis->setLabelsFont(font);
    axis->setLabelsColor(theme::muted);
    return axis;
}

}  // namespace

CurveChart::CurveChart(QWidget* parent) : QWidget(parent), view_(new QChartView) {
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(view_);
    view_->setRenderHint(QPainter::Antialiasing);
    QChart& chart = *view_->chart();
    chart.layout()->setContentsMargins(0, 0, 0, 0);
    chart.setMargins({});
    chart.setBackgroundVisible(false);
    chart.legend()->setAlignment(Qt::AlignRight);
    chart.legend()->setMarkerShape(QLegend::MarkerShapeFromSeries);
    chart.legend()->layout()->setContentsMargins(0, 0, 0, 0);
}

void CurveChart::set_curves(CurveData curves) {
    curves_ = std::move(curves);
    QChart& chart = *view_->chart();
    chart.removeAllSeries();
    for (QAbstractAxis* axis : chart.axes()) {
        chart.removeAxis(axis);
        delete axis;
    }
    QFont small = font();
    small.setPointSizeF(small.pointSizeF() * 0.88);
    chart.legend()->setFont(small);
    chart.legend()->setVisible(curves_.curves.size() > 1);
    if (curves_.curves.empty()) return;
    chart.addAxis(axis_for(curves_.across, small), Qt::AlignBottom);
    chart.addAxis(axis_for(curves_.up, small), Qt::AlignLeft);
    for (const Curve& curve : curves_.curves) {
        auto* line = new QLineSeries;
        line->setName(curve.name.toHtmlEscaped());  // a legend parses its labels as HTML
        line->replace(curve.points);
        chart.addSeries(line);
        line->setPen(QPen(curve.colour, 2, curve.dashed ? Qt::DashLine : Qt::SolidLine));
        for (QAbstractAxis* axis : chart.axes()) line->attachAxis(axis);
    }
    // Attaching a series may have fitted the axes to it.
    chart.axes(Qt::Horizontal)[0]->setRange(curves_.across.range.low, curves_.across.range.high);
    chart.axes(Qt::Vertical)[0]->setRange(curves_.up.range.low, curves_.up.range.high);
    setAccessibleDescription(curves_.caption);
}

}  // namespace isoprobe
