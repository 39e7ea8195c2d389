#include "widgets/charts/lane_chart.h"

#include <QAreaSeries>
#include <QCategoryAxis>
#include <QChartView>
#include <QGraphicsLayout>
#include <QLineSeries>
#include <QMouseEvent>
#include <QScatterSeries>
#include <QValueAxis>
#include <cmath>

#include "widgets/theme.h"

namespace isoprobe {
namespace {

/// Lane i has its marks at y = -i, and its name and note above them.
constexpr double room_above = 0.72;
constexpr double bar_thickness = 0.3;

}  // namespace

// Qt Charts draws the axis, bars and dots. It has no whiskers, and parses labels as HTML, so those are
// painted over it.
class LaneChart::View : public QChartView {
public:
    View() {
        setRenderHint(QPainter::Antialiasing);
        setFrameShape(QFrame::NoFrame);
        chart()->legend()->hide();
        chart()->setBackgroundRoundness(0);
        chart()->setBackgroundBrush(theme::paper);
        chart()->setMargins({});
        chart()->setMinimumSize(1, 1);
        chart()->layout()->setContentsMargins(0, 0, 0, 0);
        ticks_->setLabelsPosition(QCategoryAxis::AxisLabelsPositionOnValue);
        ticks_->setTruncateLabels(false);
        ticks_->setLabelsColor(theme::muted);
        ticks_->setLabelsFont(small_font());
        ticks_->setGridLineColor(theme::backdrop);
        ticks_->setLinePenColor(theme::rule);
        rows_->hide();
        chart()->addAxis(ticks_, Qt::AlignBottom);
        chart()->addAxis(rows_, Qt::AlignLeft);
    }

    const LaneData& lanes() const { return lanes_; }

    void set_lanes(LaneData lanes) {
        lanes_ = std::move(lanes);
        chart()->removeAllSeries();
        add_bars();
        QStringList description;
        for (int row = 0; row < count(); ++row) {
            add_dots(row);
            description.append(lanes_.lanes[row].name + ": " + lanes_.lanes[row].note);
        }
        for (const QString& label : ticks_->categoriesLabels()) ticks_->remove(label);
        ticks_->setStartValue(lanes_.range.low);
        for (const Tick& tick : lanes_.ticks) ticks_->append(tick.label, tick.at);
        ticks_->setRange(lanes_.range.low, lanes_.range.high);
        rows_->setRange(room_above - count() - 0.1, room_above);
        setMinimumHeight(static_cast<int>(line_height() * (2.2 * count() + 2)));
        setAccessibleDescription(description.join("; "));
        viewport()->update();
    }

    std::function<void(int, double)> dragged;

protected:
    void resizeEvent(QResizeEvent* event) override {
        QChartView::resizeEvent(event);
        set_lanes(lanes_);  // the dots' size follows the height
    }

    void mousePressEvent(QMouseEvent* event) override {
        const double lane =
            (event->position().y() - place(0, room_above).y()) / (place(0, -1).y() - place(0, 0).y());
        dragged_lane_ = std::clamp(static_cast<int>(lane), 0, std::max(0, count() - 1));
        mouseMoveEvent(event);
    }

    void mouseMoveEvent(QMouseEvent* event) override {
        if (!dragged || count() == 0 || (event->buttons() & Qt::LeftButton) == 0) return;
        const double at = (event->position().x() - place(0, 0).x()) / (place(1, 0).x() - place(0, 0).x());
        dragged(dragged_lane_, std::clamp(at, lanes_.range.low, lanes_.range.high));
    }

    void drawForeground(QPainter* painter, const QRectF& /*exposed*/) override {
        for (int row = 0; row < count(); ++row) {
            paint_gate(*painter, row);
            paint_labels(*painter, row);
            paint_whisker(*painter, row);
            paint_dot_counts(*painter, row);
        }
    }

private:
    int count() const { return static_cast<int>(lanes_.lanes.size()); }
    double line_height() const { return fontMetrics().height(); }

    QFont small_font() const {
        QFont small = font();
        small.setPointSizeF(small.pointSizeF() * 0.88);
        return small;
    }

    QPointF place(double x, double y) const {
        const QRectF area = chart()->plotArea();
        return {area.left() + area.width() * (x - ticks_->min()) / (ticks_->max() - ticks_->min()),
                area.top() + area.height() * (rows_->max() - y) / (rows_->max() - rows_->min())};
    }

    /// Dots grow where lanes are tall.
    double largest_dot() const {
        return std::clamp(height() / (3.2 * count()), 1.25 * line_height(), 2.8 * line_height());
    }

    double diameter(const Lane& lane, const Dot& dot) const {
        int total = 0;
        for (const Dot& each : lane.dots) total += each.count;
        return largest_dot() * (0.45 + 0.55 * std::sqrt(double(dot.count) / total));
    }

    void attach(QAbstractSeries* series) {
        chart()->addSeries(series);
        series->attachAxis(ticks_);
        series->attachAxis(rows_);
    }

    void add_bars() {
        for (int row = 0; row < count(); ++row) {
            const Lane& lane = lanes_.lanes[row];
            if (!lane.bar) continue;
            const auto edge = [&](QObject* owner, double y) {
                auto* line = new QLineSeries(owner);
                line->replace({QPointF(0, y), QPointF(*lane.bar, y)});
                return line;
            };
            auto* bar = new QAreaSeries;
            bar->setUpperSeries(edge(bar, bar_thickness / 2 - row));
            bar->setLowerSeries(edge(bar, -bar_thickness / 2 - row));
            attach(bar);
            bar->setBrush(lane.colour);
            bar->setPen(QPen(lane.colour));
        }
    }

    void add_dots(int row) {
        const Lane& lane = lanes_.lanes[row];
        for (const Dot& dot : lane.dots) {
            auto* series = new QScatterSeries;
            series->setMarkerSize(diameter(lane, dot));
            series->append(dot.at, -row);
            attach(series);
            series->setColor(lane.colour);
            series->setBorderColor(theme::paper);
        }
    }

    void paint_labels(QPainter& painter, int row) const {
        const Lane& lane = lanes_.lanes[row];
        const double bottom =
            place(0, -row).y() -
            std::max(largest_dot() / 2, place(0, 0).y() - place(0, bar_thickness / 2 + 0.03).y());
        QRectF line(0, bottom - line_height(), width() - 2, line_height());
        const auto write = [&](const QString& text, const QFont& face, const QColor& colour,
                               Qt::Alignment side) {
            const QFontMetricsF metrics(face);
            const QString fitted = metrics.elidedText(text, Qt::ElideRight, line.width());
            const double used = metrics.horizontalAdvance(fitted);
            painter.fillRect(QRectF(side == Qt::AlignLeft ? line.left() : line.right() - used, line.top(),
                                    used, line.height()),
                             theme::paper);
            painter.setFont(face);
            painter.setPen(colour);
            painter.drawText(line, side | Qt::AlignBottom, fitted);
            side == Qt::AlignLeft ? line.adjust(used + 8, 0, 0, 0) : line.adjust(0, 0, -used - 8, 0);
        };
        QFont bold = font();
        bold.setBold(true);
        write(lane.note, lane.note_colour == theme::muted ? small_font() : bold, lane.note_colour,
              Qt::AlignRight);
        write(lane.name, font(), theme::ink, Qt::AlignLeft);
        write(lane.detail, small_font(), theme::muted, Qt::AlignLeft);
    }

    void paint_gate(QPainter& painter, int row) const {
        const Figure gate = lanes_.lanes[row].gate;
        if (!gate) return;
        painter.setPen(QPen(theme::bad, 1.5, Qt::DashLine));
        painter.drawLine(place(*gate, room_above - row), place(*gate, room_above - row - 1));
    }

    void paint_whisker(QPainter& painter, int row) const {
        const std::optional<Interval>& whisker = lanes_.lanes[row].whisker;
        if (!whisker) return;
        painter.setPen(QPen(theme::ink, 1.5));
        painter.drawLine(place(whisker->low, -row), place(whisker->high, -row));
        for (const double end : {whisker->low, whisker->high})
            painter.drawLine(place(end, 0.1 - row), place(end, -0.1 - row));
    }

    void paint_dot_counts(QPainter& painter, int row) const {
        const Lane& lane = lanes_.lanes[row];
        QFont face = small_font();
        face.setBold(true);
        painter.setFont(face);
        painter.setPen(qGray(lane.colour.rgb()) < 128 ? theme::paper : theme::ink);
        for (const Dot& dot : lane.dots) {
            const QString number = QString::number(dot.count);
            const double size = diameter(lane, dot);
            if (dot.count == 1 || painter.fontMetrics().horizontalAdvance(number) > size - 5) continue;
            painter.drawText(QRectF(place(dot.at, -row) - QPointF(size, size), QSizeF(2 * size, 2 * size)),
                             Qt::AlignCenter, number);
        }
    }

    LaneData lanes_;
    int dragged_lane_ = 0;

    QCategoryAxis* ticks_ = new QCategoryAxis;
    QValueAxis* rows_ = new QValueAxis;
};

LaneChart::LaneChart(QWidget* parent) : QScrollArea(parent), view_(new View) {
    setWidget(view_);
    setWidgetResizable(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
}

void LaneChart::set_lanes(LaneData lanes) {
    view_->set_lanes(std::move(lanes));
}

void LaneChart::on_drag(std::function<void(int, double)> action) {
    view_->dragged = std::move(action);
    view_->viewport()->setCursor(Qt::SizeHorCursor);
}

const LaneData& LaneChart::lanes() const {
    return view_->lanes();
}

}  // namespace isoprobe
