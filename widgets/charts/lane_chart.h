#pragma once

#include <QWidget>
#include <functional>

#include "engine/report/document/chart_data.h"

class QScrollBar;

namespace isoprobe {

/// Draws LaneData. Lanes that do not fit scroll, and the axis stays.
class LaneChart : public QWidget {
public:
    explicit LaneChart(QWidget* parent = nullptr);

    void set_lanes(LaneData lanes);
    const LaneData& lanes() const;
    void show_axis_title();
    /// Highlights that route's lane, and scrolls to it.
    void mark_route(std::optional<int> route);

    /// Called on a click or an arrow key. `bin` is null for the lane as a whole.
    void on_pick(std::function<void(const Lane& lane, const Bin* bin)> action);
    /// Called in its place on a click, and on Enter. `segment` is null for the lane as a whole.
    void on_open(std::function<void(const Lane& lane, const Segment* segment)> action);
    /// Keeps the two on the same rows, while they list the same routes.
    void scroll_with(const LaneChart& other) const;
    /// Called while the mouse is pressed or dragged, with the lane where that began and the axis value.
    void on_drag(std::function<void(int lane, double at)> action);

    /// The height at which no lane has to scroll.
    static int height_for(const LaneData& lanes, const QFont& font);

private:
    class View;
    QScrollBar* scroll_;
    View* view_;
};

}  // namespace isoprobe
