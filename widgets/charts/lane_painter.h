#pragma once

#include <QRectF>

#include "engine/report/document/chart_data.h"
#include "widgets/models/theme.h"

class QPainter;

namespace isoprobe {

/// One lane's place on a chart, and its marks. A line of text is at its top, and its sub-rows at its bottom.
class LanePainter {
public:
    /// The height of a sub-row, in lines of text.
    static constexpr double sub_row_lines = 1.05;

    /// `area` spans the axis' range; names and notes may take all of `width`.
    LanePainter(const LaneData& data, const Lane& lane, QRectF area, double width, const QFont& font);

    /// The names and notes end there.
    double marks_top() const { return area_.top() + 1.35 * line_; }
    void paint(QPainter& painter, const Bin* picked) const;
    /// Names the gate, in the line above this lane.
    void paint_gate_label(QPainter& painter) const;
    /// Of the run, or of its baseline.
    const Bin* bin_at(QPointF point) const;
    const Segment* segment_at(QPointF point) const;

private:
    double x_of(double value) const;
    /// Where a bar or a point lies.
    double middle() const;
    double bar_thickness() const;
    QRectF box_of(const Bin& bin, const std::vector<Bin>& all) const;
    void write(QPainter& painter, const QString& text, QPointF start, Colour colour) const;
    void paint_labels(QPainter& painter) const;
    void paint_bins(QPainter& painter, const Bin* picked) const;
    void paint_segments(QPainter& painter) const;
    void paint_gate(QPainter& painter) const;
    void paint_value(QPainter& painter) const;
    void paint_sub_rows(QPainter& painter) const;

    const LaneData& data_;
    const Lane& lane_;
    QRectF area_;
    double width_;
    QFont font_;
    double line_;
};

}  // namespace isoprobe
