#pragma once

#include <QScrollArea>
#include <functional>

#include "widgets/models/lane_data.h"

namespace isoprobe {

/// Draws LaneData, and scrolls when the lanes do not fit.
class LaneChart : public QScrollArea {
public:
    explicit LaneChart(QWidget* parent = nullptr);

    void set_lanes(LaneData lanes);
    const LaneData& lanes() const;
    /// Called while the mouse is pressed or dragged, with the lane where that began and the axis value.
    void on_drag(std::function<void(int lane, double at)> action);

private:
    class View;
    View* view_;
};

}  // namespace isoprobe
