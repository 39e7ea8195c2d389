#include "widgets/review/presentation.h"

#include <QApplication>
#include <QBoxLayout>
#include <QKeyEvent>
#include <QLabel>
#include <QScrollBar>

#include "widgets/parts/controls.h"
#include "widgets/parts/plain_document.h"
#include "widgets/review/slide_view.h"

namespace isoprobe {

Presentation::Presentation(const Review& review, int first, QWidget* parent)
    : QDialog(parent, Qt::Window),
      review_title_(review.title),
      slides_(review.shown_slides()),
      title_(plain_label("caption")),
      footer_(plain_label("caption")),
      view_(new SlideView(8)) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(one_line(review_title_));
    setAccessibleName("Presentation");
    setBackgroundRole(QPalette::Base);
    setAutoFillBackground(true);
    view_->hide_controls();
    auto* layout = new QVBoxLayout(this);
    layout->addWidget(title_);
    layout->addWidget(view_, 1);
    layout->addWidget(footer_);
    turn_to(first);
}

void Presentation::turn_to(int slide) {
    shown_ = std::clamp(slide, 0, static_cast<int>(slides_.size()) - 1);
    title_->setText(one_line(slides_[shown_].title));
    footer_->setText(QString("%1 of %2  ·  ").arg(shown_ + 1).arg(slides_.size()) + one_line(review_title_) +
                     "  ·  ← → to step, Esc to leave");
    view_->show_slide(slides_[shown_]);
}

void Presentation::resizeEvent(QResizeEvent* /*event*/) {
    layout()->setContentsMargins(width() / 28, height() / 30, width() / 28, height() / 50);
    QFont face = QApplication::font();
    face.setPixelSize(std::max(12, height() / 52));
    footer_->setFont(face);
    title_->setFont(scaled(face, 1.6));
}

void Presentation::mousePressEvent(QMouseEvent* event) {
    turn_to(shown_ + (event->button() == Qt::LeftButton ? 1 : -1));
}

void Presentation::keyPressEvent(QKeyEvent* event) {
    switch (event->key()) {
        case Qt::Key_Right:
        case Qt::Key_Space:
        case Qt::Key_Return:
        case Qt::Key_PageDown: return turn_to(shown_ + 1);
        case Qt::Key_Left:
        case Qt::Key_Backspace:
        case Qt::Key_PageUp: return turn_to(shown_ - 1);
        case Qt::Key_Home: return turn_to(0);
        case Qt::Key_End: return turn_to(static_cast<int>(slides_.size()));
        case Qt::Key_Down:
            return view_->text().verticalScrollBar()->triggerAction(QScrollBar::SliderPageStepAdd);
        case Qt::Key_Up:
            return view_->text().verticalScrollBar()->triggerAction(QScrollBar::SliderPageStepSub);
        default: QDialog::keyPressEvent(event);
    }
}

}  // namespace isoprobe
