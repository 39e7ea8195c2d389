#pragma once

#include <QDialog>

#include "engine/report/document/slides.h"

class QLabel;

namespace isoprobe {

class SlideView;

/// The review on the whole screen, in large type. It deletes itself when closed.
class Presentation : public QDialog {
public:
    Presentation(const Review& review, int first, QWidget* parent);
    int shown() const { return shown_; }

private:
    void keyPressEvent(QKeyEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void turn_to(int slide);

    std::string review_title_;
    std::vector<ReportSection> slides_;
    int shown_ = 0;
    QLabel* title_;
    QLabel* footer_;
    SlideView* view_;
};

}  // namespace isoprobe
