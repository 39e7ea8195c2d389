#include "widgets/charts/lane_painter.h"

#include <QPainter>
#include <cmath>

#include "engine/report/document/headline.h"

namespace isoprobe {
namespace {

QColor tint_of(Colour colour, double strength) {
    const QColor full = colour.shown(), paper = theme::paper.shown();
    const auto mix = [&](float ours, float ground) {
        return static_cast<float>(ground + (ours - ground) * strength);
    };
    return QColor::fromRgbF(mix(full.redF(), paper.redF()), mix(full.greenF(), paper.greenF()),
                            mix(full.blueF(), paper.blueF()));
}

double share_in(const Bin& bin, const std::vector<Bin>& all) {
    int total = 0;
    for (const Bin& each : all) total += each.count;
    return double(bin.count) / total;
}

}  // namespace

LanePainter::LanePainter(const LaneData& data, const Lane& lane, QRectF area, double width, const QFont& font)
    : data_(data),
      lane_(lane),
      area_(area),
      width_(width),
      font_(font),
      line_(QFontMetricsF(font).height()) {}

double LanePainter::x_of(double value) const {
    const Interval& range = data_.axis.range;
    return area_.left() + area_.width() * (value - range.low) / (range.high - range.low);
}

double LanePainter::middle() const {
    return (marks_top() + area_.bottom() - double(lane_.sub_rows.size()) * sub_row_lines * line_) / 2 - 1;
}

double LanePainter::bar_thickness() const {
    return std::min(2 * (middle() - marks_top()) - 2, 2.2 * line_);
}

/// The tallest bin of the run fills the lane, and so does the baseline's, since a baseline that never varied
/// would else flatten the run.
QRectF LanePainter::box_of(const Bin& bin, const std::vector<Bin>& all) const {
    const double floor = area_.bottom() - 0.5 * line_;
    const double tallest = share_in(std::ranges::max(all, {}, &Bin::count), all);
    const double height = std::max(2.0, (floor - marks_top() - 1) * share_in(bin, all) / tallest);
    return {QPointF(x_of(bin.drawn.low), floor - height), QPointF(x_of(bin.drawn.high), floor)};
}

const Bin* LanePainter::bin_at(QPointF point) const {
    for (const std::vector<Bin>* bins : {&lane_.bins, &lane_.baseline_bins}) {
        for (const Bin& bin : *bins) {
            if (point.y() > marks_top() && point.x() >= x_of(bin.drawn.low) - 2 &&
                point.x() <= x_of(bin.drawn.high) + 2)
                return &bin;
        }
    }
    return nullptr;
}

const Segment* LanePainter::segment_at(QPointF point) const {
    double end = 0;
    for (const Segment& segment : lane_.segments) {
        end += segment.size;
        if (point.y() > marks_top() && point.x() >= x_of(0) && point.x() <= x_of(end)) return &segment;
    }
    return nullptr;
}

/// On the paper's colour, so that no line crosses it.
void LanePainter::write(QPainter& painter, const QString& text, QPointF start, Colour colour) const {
    const QFontMetricsF metrics(painter.font());
    const QRectF box(start.x(), start.y() - metrics.height() / 2, metrics.horizontalAdvance(text),
                     metrics.height());
    painter.fillRect(box.adjusted(-1, 1, 1, -1), theme::paper.shown());
    painter.setPen(colour);
    painter.drawText(QPointF(box.left(), box.bottom() - metrics.descent()), text);
}

void LanePainter::paint_labels(QPainter& painter) const {
    QRectF line(3, marks_top() - 1 - line_, width_ - 6, line_);
    const auto put = [&](const std::string& text, const QFont& face, Colour colour, Qt::Alignment side,
                         double room) {
        const QFontMetricsF metrics(face);
        const QString fitted = metrics.elidedText(one_line(text), Qt::ElideRight, room);
        const double used = metrics.horizontalAdvance(fitted);
        painter.setFont(face);
        painter.setPen(colour);
        painter.drawText(QPointF(side == Qt::AlignLeft ? line.left() : line.right() - used,
                                 line.bottom() - QFontMetricsF(font_).descent()),
                         fitted);
        side == Qt::AlignLeft ? line.adjust(used + 8, 0, 0, 0) : line.adjust(0, 0, -used - 8, 0);
    };
    const QFont name_font = scaled(font_, 1, lane_.route.has_value());
    const double name_width =
        std::min(QFontMetricsF(name_font).horizontalAdvance(to_qt(lane_.name)) + 10, line.width() / 2);
    put(lane_.note, lane_.note_colour == tone::muted ? scaled(font_, 0.92) : scaled(font_, 1, true),
        lane_.note_colour, Qt::AlignRight, line.width() - name_width);
    put(lane_.name, name_font, theme::ink, Qt::AlignLeft, line.width());
    put(lane_.detail, scaled(font_, 0.92), theme::muted, Qt::AlignLeft, line.width());
}

void LanePainter::paint_bins(QPainter& painter, const Bin* picked) const {
    if (lane_.bins.empty() && lane_.baseline_bins.empty()) return;
    const double floor = area_.bottom() - 0.5 * line_;
    painter.setPen(theme::rule);
    painter.drawLine(QLineF(area_.left(), floor, area_.right(), floor));
    for (const Bin& bin : lane_.baseline_bins)
        painter.fillRect(box_of(bin, lane_.baseline_bins), tint_of(theme::muted, 0.36));
    for (const Bin& bin : lane_.bins) {
        QRectF box = box_of(bin, lane_.bins);
        const double inset =
            lane_.baseline_bins.empty() ? 0 : box.width() / 6;  // the baseline shows at its sides
        box.adjust(inset, 0, -inset, 0);
        painter.fillRect(box, Colour(&bin == picked ? tone::ink : lane_.colour).shown());
    }
    if (!lane_.p10) return;
    const QPointF tip(x_of(*lane_.p10), floor + 1);
    const double size = 0.42 * line_;
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme::ink.shown());
    painter.drawPolygon(QPolygonF({tip, tip + QPointF(0.7 * size, size), tip + QPointF(-0.7 * size, size)}));
}

void LanePainter::paint_segments(QPainter& painter) const {
    double start = 0;
    painter.setFont(scaled(font_, 0.92, true));
    for (const Segment& segment : lane_.segments) {
        const QRectF box(QPointF(x_of(start), middle() - bar_thickness() / 2),
                         QPointF(x_of(start + segment.size), middle() + bar_thickness() / 2));
        start += segment.size;
        painter.setPen(segment.colour == tone::muted ? QPen(Qt::NoPen)
                                                     : QPen(Colour(segment.colour).shown(), 1.4));
        painter.setBrush(tint_of(segment.colour, segment.is_solid ? 1 : 0.28));
        painter.drawRect(box);
        const std::string size = round_percent(segment.size);
        const std::string named = segment.name + " " + size;
        painter.setPen(segment.is_solid ? theme::paper : theme::ink);
        for (const std::string& label :
             {segment.name == segment.grade ? named : named + ", " + segment.grade, named, size}) {
            if (painter.fontMetrics().horizontalAdvance(to_qt(label)) + 6 > box.width()) continue;
            painter.drawText(box, Qt::AlignCenter | Qt::TextDontClip, to_qt(label));
            break;
        }
    }
}

void LanePainter::paint_gate(QPainter& painter) const {
    if (!lane_.gate) return;
    const double x = x_of(*lane_.gate);
    painter.setPen(QPen(theme::bad.shown(), 1.5, Qt::DashLine));
    painter.drawLine(QLineF(x, marks_top(), x, area_.bottom()));
}

void LanePainter::paint_gate_label(QPainter& painter) const {
    if (!lane_.gate) return;
    painter.setFont(scaled(font_, 0.88, true));
    const QString label =
        to_qt("gate " + round_percent(lane_.gate) + (lane_.bins.empty() ? "" : ", for the mean"));
    const double width = QFontMetricsF(painter.font()).horizontalAdvance(label);
    write(painter, label,
          {std::clamp(x_of(*lane_.gate) - width / 2, 0.0, std::max(0.0, width_ - width)),
           area_.top() - 0.4 * line_},
          theme::bad);
}

void LanePainter::paint_value(QPainter& painter) const {
    const QColor colour = Colour(lane_.colour).shown();
    if (lane_.bar && !data_.has_points)
        painter.fillRect(
            QRectF(x_of(0), middle() - bar_thickness() / 2, x_of(*lane_.bar) - x_of(0), bar_thickness()),
            colour);
    if (lane_.baseline) {
        const QPointF at(x_of(*lane_.baseline), middle());
        const double radius = 0.5 * line_;
        painter.setPen(QPen(theme::muted.shown(), 1, Qt::DotLine));
        if (lane_.bar && data_.has_points) painter.drawLine(at, QPointF(x_of(*lane_.bar), middle()));
        painter.setPen(QPen(theme::muted.shown(), 1.2));
        painter.setBrush(theme::paper.shown());
        painter.drawPolygon(QPolygonF({at + QPointF(0, radius), at + QPointF(radius, 0),
                                       at - QPointF(0, radius), at - QPointF(radius, 0)}));
    }
    painter.setPen(QPen(colour, 2));
    if (lane_.whisker) {
        painter.drawLine(QLineF(x_of(lane_.whisker->low), middle(), x_of(lane_.whisker->high), middle()));
        for (const double end : {lane_.whisker->low, lane_.whisker->high})
            painter.drawLine(QLineF(x_of(end), middle() - 0.3 * line_, x_of(end), middle() + 0.3 * line_));
    }
    painter.setBrush(colour);
    if (lane_.bar && data_.has_points)
        painter.drawEllipse(QPointF(x_of(*lane_.bar), middle()), 0.3 * line_, 0.3 * line_);
}

void LanePainter::paint_sub_rows(QPainter& painter) const {
    painter.setFont(scaled(font_, 0.88));
    const QFontMetricsF metrics(painter.font());
    double y = area_.bottom() - (double(lane_.sub_rows.size()) + 0.6) * sub_row_lines * line_;
    for (const SubRow& row : lane_.sub_rows) {
        y += sub_row_lines * line_;
        const Interval reach = row.whisker.value_or(Interval{row.value, row.value});
        const double left = x_of(reach.low) - 8, right = x_of(reach.high) + 8;
        const bool is_at_left = left > width_ - right;
        const QString label =
            metrics.elidedText(one_line(row.name), Qt::ElideRight, (is_at_left ? left : width_ - right) - 3);
        write(painter, label, {is_at_left ? left - metrics.horizontalAdvance(label) : right, y}, theme::ink);
        painter.setPen(QPen(Colour(lane_.colour).shown(), 1.4));
        painter.drawLine(QLineF(x_of(reach.low), y, x_of(reach.high), y));
        painter.setBrush(theme::paper.shown());
        painter.drawEllipse(QPointF(x_of(row.value), y), 0.22 * line_, 0.22 * line_);
    }
}

void LanePainter::paint(QPainter& painter, const Bin* picked) const {
    paint_bins(painter, picked);
    paint_segments(painter);
    paint_gate(painter);
    paint_value(painter);
    paint_sub_rows(painter);
    paint_labels(painter);
}

}  // namespace isoprobe
