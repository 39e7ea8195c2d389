#pragma once

#include <QFrame>

#include "widgets/models/theme.h"
#include "widgets/state/session.h"

class QLabel;

namespace isoprobe {

class Badge;

/// The verdict on one eval, its headline, and under that the next step.
class VerdictBanner : public QFrame {
public:
    explicit VerdictBanner(QWidget* parent = nullptr);
    void show_result(const Session& session, int index);

private:
    void set(const QString& badge, Colour colour, const std::string& sentence, const std::string& detail,
             const std::string& next_step = "");

    Badge* badge_;
    QLabel* sentence_;
    QLabel* next_step_;
    QLabel* detail_;
    Jobs costs_;
};

}  // namespace isoprobe
