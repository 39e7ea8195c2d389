#pragma once

#include <QFrame>

#include "widgets/session.h"

class QLabel;

namespace isoprobe {

/// The verdict on one eval in a sentence, and the reasons under it.
class VerdictBanner : public QFrame {
public:
    explicit VerdictBanner(QWidget* parent = nullptr);
    void show_result(const Analysis& analysis, const EvalResult& result, Session::Phase phase);

private:
    void set(const QString& badge, const QColor& colour, const std::string& sentence,
             const std::string& detail);

    QLabel* badge_;
    QLabel* sentence_;
    QLabel* detail_;
};

}  // namespace isoprobe
