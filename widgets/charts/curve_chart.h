#pragma once

#include <QWidget>

#include "widgets/models/curve_data.h"

class QChartView;

namespace isoprobe {

class CurveChart : public QWidget {
public:
    explicit CurveChart(QWidget* parent = nullptr);

    void set_curves(CurveData curves);
    const CurveData& curves() const { return curves_; }

private:
    QChartView* view_;
    CurveData curves_;
};

}  // namespace isoprobe
