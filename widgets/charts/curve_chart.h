#pragma once

#include <QWidget>

#include "engine/report/document/chart_data.h"

namespace isoprobe {

class CurveChart : public QWidget {
public:
    explicit CurveChart(QWidget* parent = nullptr);

    void set_curves(CurveData curves);
    const CurveData& curves() const;
    void show_axis_title();

private:
    class View;
    View* view_;
};

}  // namespace isoprobe
