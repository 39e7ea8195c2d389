#pragma once

#include <QRectF>

#include "engine/report/document/chart_data.h"
#include "widgets/models/theme.h"

class QPainter;

namespace isoprobe {

/// One lane's place on a chart, and the marks that Qt Charts has no series for, or too slow a one.
class LanePainter {
public:
    /// The share of a lane's height at which its marks lie.
    static constexpr double middle = 0.64;

    /// `area` spans the axis' range; names and notes may take all of `width`.
    LanePainter(const LaneData& data, const Lane& lane, QRectF area, double width, const QFont& font);

    double bar_thickness() const { return std::min(0.24 * area_.height(), 2 * line_); }
    /// The names and notes end there.
    double marks_top() const;
    void paint(QPainter& painter, const Dot* picked) const;
    /// Of the run, or of its baseline.
    const Dot* dot_at(QPointF point) const;

private:
    QPointF place(double value) const;
    double diameter(const Dot& dot) const;
    void paint_labels(QPainter& painter) const;
    void paint_dots(QPainter& painter, const Dot* picked) const;
    void paint_diamond(QPainter& painter, double value, double radius) const;
    void paint_metrics(QPainter& painter) const;

    const LaneData& data_;
    const Lane& lane_;
    QRectF area_;
    double width_;
    QFont font_;
    double line_;
    double largest_dot_;
};

}  // namespace isoprobe
