#pragma once

#include <QWidget>

#include "widgets/state/guard_monitor.h"

class QLineEdit;
class QListWidget;
class QPushButton;

namespace isoprobe {

class PlainDocument;

/// Why the guard says what it does, and the ways on from a divergence.
class GuardView : public QWidget {
public:
    explicit GuardView(GuardMonitor& monitor);

private:
    void show_reading(const GuardReading& reading);
    void show_routes(const GuardReading& reading);
    void restrict_to_ticked();
    void enable_acknowledge();

    GuardMonitor& monitor_;
    GuardReading reading_;
    PlainDocument* notes_;
    QListWidget* routes_;
    QPushButton* restrict_;
    QPushButton* all_;
    QLineEdit* reason_;
    QPushButton* acknowledge_;
};

}  // namespace isoprobe
