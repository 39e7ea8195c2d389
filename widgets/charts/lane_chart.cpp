#include "widgets/charts/lane_chart.h"

#include <QAreaSeries>
#include <QBoxLayout>
#include <QCoreApplication>
#include <QLineSeries>
#include <QMouseEvent>
#include <QScrollBar>
#include <QValueAxis>

#include "widgets/charts/chart_view.h"
#include "widgets/charts/lane_painter.h"

namespace isoprobe {
namespace {

// A lane's height, in lines of text.
constexpr double least_lane = 2.3;
constexpr double usual_lane = 3.4;

}  // namespace

// Qt Charts draws the axis and the bars. Lane i lies from y = -i down to -i - 1.
class LaneChart::View : public ChartView {
public:
    explicit View(QScrollBar& scroll) : scroll_(scroll) {
        chart()->legend()->hide();
        chart()->setBackgroundVisible(false);
        rows_->hide();
        chart()->addAxis(ticks_, Qt::AlignBottom);
        chart()->addAxis(rows_, Qt::AlignLeft);
        connect(&scroll, &QScrollBar::valueChanged, this, &View::place_lanes);
        connect(chart(), &QChart::plotAreaChanged, this, &View::place_lanes, Qt::QueuedConnection);
    }

    void redraw() override {
        set_axis(*ticks_, data.axis, font(), titled);
        ticks_->setVisible(count() > 0);
        ticks_->setGridLineVisible(false);
        QStringList description;
        for (const Lane& lane : data.lanes) description.append(to_qt(lane.name + ": " + lane.note));
        setAccessibleDescription(description.join("; "));
        place_lanes();
    }

    void mark(int row) {
        if (row != marked) picked_dot_ = -1;
        if (std::exchange(marked, row) != row && row >= 0)
            scroll_.setValue(std::clamp(scroll_.value(), row + 1 - scroll_.pageStep(), row));
        viewport()->update();
    }

    LaneData data;
    int marked = -1;
    std::function<void(const Lane&, const Dot*)> picked;
    std::function<void(int, double)> dragged;

protected:
    QString words_at(QPointF place) const override {
        const int row = row_at(place);
        if (row < 0) return {};
        const Dot* dot = painter_of(row).dot_at(place);
        return one_line(data.lanes[row].name) + ": " +
               to_qt(dot != nullptr ? dot->meaning : data.lanes[row].meaning);
    }

    void wheelEvent(QWheelEvent* event) override { QCoreApplication::sendEvent(&scroll_, event); }

    void mousePressEvent(QMouseEvent* event) override {
        pressed_row_ = row_at(event->position());
        if (pressed_row_ < 0 || event->button() != Qt::LeftButton) return;
        mouseMoveEvent(event);
        const std::vector<Dot>& dots = data.lanes[pressed_row_].dots;
        const Dot* dot = painter_of(pressed_row_).dot_at(event->position());
        const auto own = std::ranges::find(dots, dot, [](const Dot& each) { return &each; });
        pick(pressed_row_, own == dots.end() ? -1 : static_cast<int>(own - dots.begin()));
    }

    void mouseMoveEvent(QMouseEvent* event) override {
        if (!dragged || pressed_row_ < 0 || pressed_row_ >= count() ||
            (event->buttons() & Qt::LeftButton) == 0)
            return;
        const QRectF area = chart()->plotArea();
        const auto [low, high] = data.axis.range;
        dragged(
            pressed_row_,
            low + (high - low) * std::clamp((event->position().x() - area.left()) / area.width(), 0.0, 1.0));
    }

    void keyPressEvent(QKeyEvent* event) override {
        const int down = int{event->key() == Qt::Key_Down} - int{event->key() == Qt::Key_Up};
        const int right = int{event->key() == Qt::Key_Right} - int{event->key() == Qt::Key_Left};
        if (count() == 0 || (down == 0 && right == 0)) return event->ignore();
        if (!picked) return scroll_.setValue(scroll_.value() + down);
        const int row = std::clamp(marked + down, 0, count() - 1);
        pick(row, down != 0 ? -1
                            : std::clamp(picked_dot_ + right, -1,
                                         static_cast<int>(data.lanes[row].dots.size()) - 1));
    }

    void drawBackground(QPainter* painter, const QRectF& exposed) override {
        painter->fillRect(exposed, theme::paper.shown());
        for (int row = scroll_.value(); row < end_row(); ++row) {
            const QRectF area = area_of(row);
            if (row == marked)
                painter->fillRect(QRectF(0, area.top(), width(), area.height()), theme::selection.shown());
            // Only behind the marks, so that no line crosses a name.
            painter->setPen(theme::rule);
            for (const Tick& tick : data.axis.ticks) {
                const double x =
                    area.left() + area.width() * (tick.at - ticks_->min()) / (ticks_->max() - ticks_->min());
                painter->drawLine(QLineF(x, painter_of(row).marks_top(), x, area.bottom()));
            }
        }
    }

    void drawForeground(QPainter* painter, const QRectF& /*exposed*/) override {
        painter->setLayoutDirection(Qt::LeftToRight);
        for (int row = scroll_.value(); row < end_row(); ++row) {
            const std::vector<Dot>& dots = data.lanes[row].dots;
            const bool has_pick = row == marked && picked_dot_ >= 0 && picked_dot_ < std::ssize(dots);
            painter_of(row).paint(*painter, has_pick ? &dots[picked_dot_] : nullptr);
        }
    }

private:
    int count() const { return static_cast<int>(data.lanes.size()); }
    int end_row() const { return std::min(count(), scroll_.value() + scroll_.pageStep()); }

    QRectF area_of(int row) const {
        const QRectF area = chart()->plotArea();
        const double lane = area.height() / (rows_->max() - rows_->min());
        return {area.left(), area.top() + (rows_->max() + row) * lane, area.width(), lane};
    }

    LanePainter painter_of(int row) const {
        return {data, data.lanes[row], area_of(row), double(width()), font()};
    }

    int row_at(QPointF point) const {
        for (int row = scroll_.value(); row < end_row(); ++row) {
            if (point.y() >= area_of(row).top() && point.y() < area_of(row).bottom()) return row;
        }
        return -1;
    }

    void pick(int row, int dot) {
        if (!picked) return;
        mark(row);
        picked_dot_ = dot;
        const Lane lane = data.lanes[row];  // the action may replace the data
        picked(lane, dot < 0 ? nullptr : &lane.dots[dot]);
    }

    void place_lanes() {
        const double lines = chart()->plotArea().height() / QFontMetricsF(font()).height();
        const int shown = std::clamp(static_cast<int>(lines / least_lane), 1, std::max(1, count()));
        const QSignalBlocker quiet(scroll_);
        scroll_.setRange(0, std::max(0, count() - shown));
        scroll_.setPageStep(shown);
        scroll_.setVisible(shown < count() && lines > 0);
        rows_->setRange(-scroll_.value() - shown, -scroll_.value());
        chart()->removeAllSeries();
        for (int row = scroll_.value(); row < end_row() && !data.zoomed; ++row) add_bar(row);
        viewport()->update();
    }

    void add_bar(int row) {
        const Lane& lane = data.lanes[row];
        if (!lane.bar) return;
        auto* bar = new QAreaSeries;
        const auto edge = [&](double side) {
            const double y =
                side * painter_of(row).bar_thickness() / std::max(1.0, area_of(row).height()) / 2 -
                LanePainter::middle - row;
            auto* line = new QLineSeries(bar);
            line->replace({QPointF(0, y), QPointF(*lane.bar, y)});
            return line;
        };
        bar->setUpperSeries(edge(1));
        bar->setLowerSeries(edge(-1));
        const Interval across{ticks_->min(), ticks_->max()};
        const Interval up{rows_->min(), rows_->max()};
        chart()->addSeries(bar);
        bar->attachAxis(ticks_);
        bar->attachAxis(rows_);
        ticks_->setRange(across.low, across.high);
        rows_->setRange(up.low, up.high);
        bar->setBrush(Colour(lane.colour).shown());
        bar->setPen(QPen(Colour(lane.colour).shown()));
    }

    QScrollBar& scroll_;
    int pressed_row_ = -1;
    int picked_dot_ = -1;
    QCategoryAxis* ticks_ = new QCategoryAxis;
    QValueAxis* rows_ = new QValueAxis;
};

LaneChart::LaneChart(QWidget* parent)
    : QWidget(parent), scroll_(new QScrollBar(this)), view_(new View(*scroll_)) {
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(view_, 1);
    layout->addWidget(scroll_);
    scroll_->hide();
    view_->setFocusPolicy(Qt::StrongFocus);
    view_->setAccessibleName("Chart");
    setMinimumSize(120, fontMetrics().height() * 5);
}

void LaneChart::set_lanes(LaneData lanes) {
    view_->data = std::move(lanes);
    view_->redraw();
}

const LaneData& LaneChart::lanes() const {
    return view_->data;
}

void LaneChart::show_axis_title() {
    view_->titled = true;
}

void LaneChart::mark_route(std::optional<int> route) {
    const auto found = std::ranges::find(lanes().lanes, route, &Lane::route);
    view_->mark(!route || found == lanes().lanes.end() ? -1
                                                       : static_cast<int>(found - lanes().lanes.begin()));
}

void LaneChart::on_pick(std::function<void(const Lane&, const Dot*)> action) {
    view_->picked = std::move(action);
    view_->viewport()->setCursor(Qt::PointingHandCursor);
}

void LaneChart::on_drag(std::function<void(int, double)> action) {
    view_->dragged = std::move(action);
    view_->viewport()->setCursor(Qt::SizeHorCursor);
}

int LaneChart::height_for(const LaneData& lanes, const QFont& font) {
    const auto count = static_cast<double>(lanes.lanes.size());
    return static_cast<int>(QFontMetricsF(font).height() *
                            (count * (count > 8 ? least_lane + 0.1 : usual_lane) + 4));
}

}  // namespace isoprobe
