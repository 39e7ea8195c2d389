#include "widgets/charts/chart.h"

#include <QChartView>
#include <QCoreApplication>
#include <QGraphicsLayout>

namespace isoprobe {

Chart::Chart(QWidget* parent) : QStackedWidget(parent), lanes_(new LaneChart), curves_(new CurveChart) {
    addWidget(lanes_);
    addWidget(curves_);
}

void Chart::set_chart(const ChartData& chart) {
    if (const auto* curves = std::get_if<CurveData>(&chart)) {
        curves_->set_curves(*curves);
        return setCurrentWidget(curves_);
    }
    lanes_->set_lanes(chart.index() == 0 ? LaneData() : std::get<LaneData>(chart));
    setCurrentWidget(lanes_);
}

ChartData Chart::shown() const {
    return currentWidget() == lanes_ ? ChartData(lanes_->lanes()) : curves_->curves();
}

void Chart::show_axis_titles() {
    lanes_->show_axis_title();
    curves_->show_axis_title();
}

int chart_height(const ChartData& chart, int width, const QFont& font) {
    if (const auto* lanes = std::get_if<LaneData>(&chart)) return LaneChart::height_for(*lanes, font);
    const auto* curves = std::get_if<CurveData>(&chart);
    return curves == nullptr ? 0
                             : std::max(width * 2 / 5, static_cast<int>(curves->curves.size()) *
                                                           QFontMetrics(font).height() * 7 / 4);
}

void paint_chart(QPainter& painter, const QRect& place, const ChartData& chart, const QFont& font) {
    Chart widget;
    widget.setFont(font);
    widget.show_axis_titles();
    widget.set_chart(chart);
    widget.resize(place.size());
    // A chart lays itself out only once shown, over several rounds of its own events. No other event may
    // run here, since it could replace what is being exported.
    widget.setAttribute(Qt::WA_DontShowOnScreen);
    widget.show();
    auto* view = widget.currentWidget()->findChild<QChartView*>();
    for (int round = 0; round < 3; ++round) {
        view->chart()->layout()->activate();
        QCoreApplication::sendPostedEvents(view);
    }
    view->render(&painter, place, view->viewport()->rect());
}

}  // namespace isoprobe
