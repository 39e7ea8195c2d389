#pragma once

#include <QFrame>

#include "widgets/models/theme.h"
#include "widgets/state/guard_monitor.h"

class QLabel;

namespace isoprobe {

class Badge;
class ElidedLabel;

Tone guard_colour(const GuardAnswer& answer);

/// One line under the pages of a suite that requires determinism: the guard's verdict, the test's age, and
/// the directive.
class GuardBar : public QFrame {
public:
    explicit GuardBar(QWidget* parent = nullptr);
    void show_reading(const GuardReading& reading);

private:
    Badge* badge_;
    QLabel* age_;
    ElidedLabel* directive_;
};

}  // namespace isoprobe
