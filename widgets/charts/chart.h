#pragma once

#include <QStackedWidget>

#include "widgets/charts/curve_chart.h"
#include "widgets/charts/lane_chart.h"
#include "widgets/models/theme.h"

namespace isoprobe {

/// Shows either kind of chart.
class Chart : public QStackedWidget {
public:
    explicit Chart(QWidget* parent = nullptr);

    void set_chart(const ChartData& chart);
    ChartData shown() const;
    /// For a slide or an export, which has no caption at hand.
    void show_axis_titles();
    LaneChart& lanes() const { return *lanes_; }

private:
    LaneChart* lanes_;
    CurveChart* curves_;
};

/// The height that suits a chart of this width.
int chart_height(const ChartData& chart, int width, const QFont& font);
/// As vectors, with its axis titles.
void paint_chart(QPainter& painter, const QRect& place, const ChartData& chart, const QFont& font);

inline QString chart_caption(const ChartData& chart) {
    return to_qt(caption_of(chart));
}

}  // namespace isoprobe
