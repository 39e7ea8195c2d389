#pragma once

#include <QFrame>

#include "widgets/guard_monitor.h"

class QLabel;

namespace isoprobe {

QColor guard_colour(const GuardAnswer& answer);

/// One line under every page: the guard's verdict, the test's age, and the directive.
class GuardBar : public QFrame {
public:
    explicit GuardBar(QWidget* parent = nullptr);
    void show_reading(const GuardReading& reading);

private:
    void resizeEvent(QResizeEvent* event) override;
    void fit_directive();

    QLabel* badge_;
    QLabel* age_;
    QLabel* directive_;
    QString whole_directive_;
};

}  // namespace isoprobe
