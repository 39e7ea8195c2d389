#include "widgets/charts/lane_chart.h"

#include <QBoxLayout>
#include <QCoreApplication>
#include <QMouseEvent>
#include <QScrollBar>

#include "widgets/charts/chart_view.h"
#include "widgets/charts/lane_painter.h"

namespace isoprobe {
namespace {

// A lane's height, in lines of text.
constexpr double least_lane = 2.75;
constexpr double usual_lane = 3.8;
/// Above the first lane, for the gate's label.
constexpr double head_room = 0.9;

}  // namespace

// Qt Charts draws the axis, and the lanes are painted over it.
class LaneChart::View : public ChartView {
public:
    explicit View(QScrollBar& scroll) : scroll_(scroll) {
        chart()->legend()->hide();
        chart()->setBackgroundVisible(false);
        chart()->addAxis(ticks_, Qt::AlignBottom);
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
        if (row != marked) picked_bin_ = -1;
        if (std::exchange(marked, row) != row && row >= 0)
            scroll_.setValue(std::clamp(scroll_.value(), first_in_view_with(row), row));
        viewport()->update();
    }

    LaneData data;
    int marked = -1;
    std::function<void(const Lane&, const Bin*)> picked;
    std::function<void(const Lane&, const Segment*)> opened;
    std::function<void(int, double)> dragged;

protected:
    QString words_at(QPointF place) const override {
        const int row = row_at(place);
        if (row < 0) return {};
        const Bin* bin = painter_of(row).bin_at(place);
        const Segment* segment = painter_of(row).segment_at(place);
        const std::string& lane_or_bin = bin != nullptr ? bin->meaning : data.lanes[row].meaning;
        return one_line(data.lanes[row].name) + ": " +
               to_qt(segment != nullptr ? segment->meaning : lane_or_bin);
    }

    void wheelEvent(QWheelEvent* event) override { QCoreApplication::sendEvent(&scroll_, event); }

    void mousePressEvent(QMouseEvent* event) override {
        pressed_row_ = row_at(event->position());
        if (pressed_row_ < 0 || event->button() != Qt::LeftButton) return;
        if (opened) return open(pressed_row_, painter_of(pressed_row_).segment_at(event->position()));
        mouseMoveEvent(event);
        const std::vector<Bin>& bins = data.lanes[pressed_row_].bins;
        const Bin* bin = painter_of(pressed_row_).bin_at(event->position());
        const auto own = std::ranges::find(bins, bin, [](const Bin& each) { return &each; });
        pick(pressed_row_, own == bins.end() ? -1 : static_cast<int>(own - bins.begin()));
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
        if (opened && marked >= 0 && (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter))
            return open(marked, nullptr);
        if (count() == 0 || (down == 0 && right == 0)) return event->ignore();
        if (!picked) return scroll_.setValue(scroll_.value() + down);
        const int row = std::clamp(marked + down, 0, count() - 1);
        pick(row, down != 0 ? -1
                            : std::clamp(picked_bin_ + right, -1,
                                         static_cast<int>(data.lanes[row].bins.size()) - 1));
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
        painter->setRenderHint(QPainter::Antialiasing);
        for (int row = scroll_.value(); row < end_row(); ++row) {
            const std::vector<Bin>& bins = data.lanes[row].bins;
            const bool has_pick = row == marked && picked_bin_ >= 0 && picked_bin_ < std::ssize(bins);
            painter_of(row).paint(*painter, has_pick ? &bins[picked_bin_] : nullptr);
        }
        if (scroll_.value() < end_row()) painter_of(scroll_.value()).paint_gate_label(*painter);
    }

private:
    int count() const { return static_cast<int>(data.lanes.size()); }
    int end_row() const { return std::min(count(), scroll_.value() + static_cast<int>(edges_.size()) - 1); }
    double line() const { return QFontMetricsF(font()).height(); }
    double room_in_lines() const { return chart()->plotArea().bottom() / line() - head_room; }
    double least_lines(int row) const {
        return least_lane + data.lanes[row].extra_lines * LanePainter::sub_row_lines;
    }

    /// The first row in view when this one is the last.
    int first_in_view_with(int last) const {
        int first = last;
        for (double lines = least_lines(last);
             first > 0 && (lines += least_lines(first - 1)) <= room_in_lines();)
            --first;
        return first;
    }

    void open(int row, const Segment* segment) const {
        const Lane lane = data.lanes[row];  // the action may replace the data
        opened(lane,
               segment == nullptr ? nullptr : &lane.segments[segment - data.lanes[row].segments.data()]);
    }

    QRectF area_of(int row) const {
        const QRectF area = chart()->plotArea();
        const std::size_t place = row - scroll_.value();
        return {area.left(), edges_[place], area.width(), edges_[place + 1] - edges_[place]};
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

    void pick(int row, int bin) {
        if (!picked) return;
        mark(row);
        picked_bin_ = bin;
        const Lane lane = data.lanes[row];  // the action may replace the data
        picked(lane, bin < 0 ? nullptr : &lane.bins[bin]);
    }

    void place_lanes() {
        {
            const QSignalBlocker quiet(scroll_);
            scroll_.setRange(0, count() == 0 ? 0 : first_in_view_with(count() - 1));
        }
        scroll_.setVisible(scroll_.maximum() > 0 && room_in_lines() > 0);
        int end = scroll_.value();
        double lines = 0;
        while (end < count() && (end == scroll_.value() || lines + least_lines(end) <= room_in_lines()))
            lines += least_lines(end++);
        const int shown = std::max(1, end - scroll_.value());
        scroll_.setPageStep(shown);
        const double spare = std::max(0.0, (room_in_lines() - lines) / shown);
        edges_ = {head_room * line()};
        for (int row = scroll_.value(); row < end; ++row)
            edges_.push_back(edges_.back() + (least_lines(row) + spare) * line());
        viewport()->update();
    }

    QScrollBar& scroll_;
    int pressed_row_ = -1;
    int picked_bin_ = -1;
    QCategoryAxis* ticks_ = new QCategoryAxis;
    std::vector<double> edges_{0};  // of the lanes in view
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

void LaneChart::on_pick(std::function<void(const Lane&, const Bin*)> action) {
    view_->picked = std::move(action);
    view_->viewport()->setCursor(Qt::PointingHandCursor);
}

void LaneChart::on_open(std::function<void(const Lane&, const Segment*)> action) {
    view_->opened = std::move(action);
}

void LaneChart::scroll_with(const LaneChart& other) const {
    const auto follow = [](const LaneChart& leader, const LaneChart& follower) {
        connect(leader.scroll_, &QScrollBar::valueChanged, &follower, [&leader, &follower](int row) {
            if (std::ranges::equal(leader.lanes().lanes, follower.lanes().lanes, {}, &Lane::route,
                                   &Lane::route))
                follower.scroll_->setValue(row);
        });
    };
    follow(*this, other);
    follow(other, *this);
}

void LaneChart::on_drag(std::function<void(int, double)> action) {
    view_->dragged = std::move(action);
    view_->viewport()->setCursor(Qt::SizeHorCursor);
}

int LaneChart::height_for(const LaneData& lanes, const QFont& font) {
    const auto count = static_cast<double>(lanes.lanes.size());
    double lines = count * (count > 8 ? least_lane + 0.1 : usual_lane) + head_room + 4;
    for (const Lane& lane : lanes.lanes) lines += lane.extra_lines * LanePainter::sub_row_lines;
    return static_cast<int>(QFontMetricsF(font).height() * lines);
}

}  // namespace isoprobe
