#include "widgets/charts/lane_painter.h"

#include <QPainter>
#include <cmath>

namespace isoprobe {

LanePainter::LanePainter(const LaneData& data, const Lane& lane, QRectF area, double width, const QFont& font)
    : data_(data),
      lane_(lane),
      area_(area),
      width_(width),
      font_(font),
      line_(QFontMetricsF(font).height()),
      largest_dot_(
          std::clamp(area.height() * (lane.baseline_dots.empty() ? 0.44 : 0.36), line_, 2.4 * line_)) {}

QPointF LanePainter::place(double value) const {
    const Interval& range = data_.axis.range;
    return {area_.left() + area_.width() * (value - range.low) / (range.high - range.low),
            area_.top() + middle * area_.height()};
}

double LanePainter::diameter(const Dot& dot) const {
    int total = 0;
    for (const Dot& each : lane_.dots) total += each.count;
    return largest_dot_ * (0.5 + 0.5 * std::sqrt(std::min(1.0, double(dot.count) / std::max(1, total))));
}

const Dot* LanePainter::dot_at(QPointF point) const {
    const Dot* nearest = nullptr;
    double least = largest_dot_ / 2 + 2;
    for (const std::vector<Dot>* dots : {&lane_.dots, &lane_.baseline_dots}) {
        for (const Dot& dot : *dots) {
            if (const double distance = QLineF(point, place(dot.at)).length(); distance < least) {
                least = distance;
                nearest = &dot;
            }
        }
    }
    return nearest;
}

double LanePainter::marks_top() const {
    const double dots = lane_.baseline_dots.empty() ? largest_dot_ : 1.3 * largest_dot_;
    return std::min(area_.top() + 2.4 * line_,
                    place(0).y() - std::max(lane_.dots.empty() ? line_ : dots, bar_thickness()) / 2);
}

void LanePainter::paint_labels(QPainter& painter) const {
    const double bottom = std::max(marks_top() - 1, area_.top() + line_);
    QRectF line(3, bottom - line_, width_ - 6, line_);
    const auto write = [&](const std::string& text, const QFont& face, Colour colour, Qt::Alignment side,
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
    const double name_width =
        std::min(QFontMetricsF(font_).horizontalAdvance(to_qt(lane_.name)) + 10, line.width() / 2);
    write(lane_.note, lane_.note_colour == tone::muted ? scaled(font_, 0.88) : scaled(font_, 1, true),
          lane_.note_colour, Qt::AlignRight, line.width() - name_width);
    write(lane_.name, font_, theme::ink, Qt::AlignLeft, line.width());
    write(lane_.detail, scaled(font_, 0.88), theme::muted, Qt::AlignLeft, line.width());
}

void LanePainter::paint_diamond(QPainter& painter, double value, double radius) const {
    const QPointF at = place(value);
    painter.drawPolygon(QPolygonF({at + QPointF(0, radius), at + QPointF(radius, 0), at - QPointF(0, radius),
                                   at - QPointF(radius, 0)}));
}

void LanePainter::paint_dots(QPainter& painter, const Dot* picked) const {
    painter.setPen(QPen(theme::muted.shown(), 1.2));
    painter.setBrush(Qt::NoBrush);
    for (const Dot& dot : lane_.baseline_dots) paint_diamond(painter, dot.at, 0.64 * diameter(dot));
    painter.setFont(scaled(font_, 0.82, true));
    for (const Dot& dot : lane_.dots) {
        const double size = diameter(dot);
        painter.setBrush(Colour(lane_.colour).shown());
        painter.setPen(&dot == picked ? QPen(theme::ink.shown(), 2.5) : QPen(theme::paper.shown(), 1));
        painter.drawEllipse(place(dot.at), size / 2, size / 2);
        const QString number = QString::number(dot.count);
        if (dot.count == 1 || painter.fontMetrics().horizontalAdvance(number) > size - 3) continue;
        painter.setPen(qGray(Colour(lane_.colour).shown().rgb()) < 120 ? Qt::white : Qt::black);
        painter.drawText(QRectF(place(dot.at) - QPointF(size, size), QSizeF(2 * size, 2 * size)),
                         Qt::AlignCenter, number);
    }
}

void LanePainter::paint_metrics(QPainter& painter) const {
    const double half = std::max(bar_thickness(), lane_.dots.empty() ? 0 : largest_dot_) / 2;
    if (lane_.gate) {
        painter.setPen(QPen(theme::bad.shown(), 1.6, Qt::DashLine));
        painter.drawLine(QLineF(place(*lane_.gate).x(), marks_top(), place(*lane_.gate).x(), area_.bottom()));
    }
    if (lane_.baseline) {
        painter.setPen(QPen(theme::ink.shown(), 1.2));
        painter.setBrush(theme::paper.shown());
        paint_diamond(painter, *lane_.baseline, line_ * 0.36);
    }
    painter.setPen(Qt::NoPen);
    painter.setBrush(Colour(lane_.colour).shown());
    if (lane_.bar && data_.zoomed) painter.drawEllipse(place(*lane_.bar), line_ * 0.4, line_ * 0.4);
    if (lane_.p10) {
        const QPointF tip = place(*lane_.p10) + QPointF(0, half);
        const double size = std::min(line_ * 0.45, area_.bottom() - tip.y());
        painter.setBrush(theme::ink.shown());
        painter.drawPolygon(
            QPolygonF({tip, tip + QPointF(0.7 * size, size), tip + QPointF(-0.7 * size, size)}));
    }
    if (!lane_.whisker) return;
    painter.setPen(QPen(theme::ink.shown(), 1.5));
    painter.drawLine(place(lane_.whisker->low), place(lane_.whisker->high));
    for (const double end : {lane_.whisker->low, lane_.whisker->high})
        painter.drawLine(place(end) - QPointF(0, 0.7 * half), place(end) + QPointF(0, 0.7 * half));
}

void LanePainter::paint(QPainter& painter, const Dot* picked) const {
    paint_dots(painter, picked);
    paint_metrics(painter);
    paint_labels(painter);
}

}  // namespace isoprobe
