#include "widgets/review/slide_view.h"

#include <QApplication>
#include <QBoxLayout>
#include <QLabel>
#include <QScrollBar>
#include <QToolButton>

#include "widgets/charts/chart.h"
#include "widgets/parts/panel.h"
#include "widgets/parts/plain_document.h"

namespace isoprobe {

SlideView::SlideView(double largest)
    : largest_(largest),
      headline_(plain_label("headline")),
      text_(new PlainDocument),
      chart_(new Chart),
      chart_panel_(new Panel("Figure", chart_)) {
    chart_->show_axis_titles();
    text_->setAccessibleName("Slide");
    text_->setFrameShape(QFrame::NoFrame);
    auto* body = new QHBoxLayout;
    body->setSpacing(20);
    for (const auto& [part, share] : {std::pair<QWidget*, int>{text_, 48}, {chart_panel_, 52}}) {
        part->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
        body->addWidget(part, share);
    }
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 2, 0, 6);
    layout->setSpacing(14);
    layout->addWidget(headline_);
    layout->addLayout(body, 1);
    layout->setSizeConstraint(QLayout::SetNoConstraint);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
}

void SlideView::hide_controls() {
    for (QToolButton* each : findChildren<QToolButton*>()) each->hide();
    for (QWidget* each : findChildren<QWidget*>()) each->setFocusPolicy(Qt::NoFocus);
}

void SlideView::show_slide(const ReportSection& slide) {
    slide_ = slide;
    headline_->setText(one_line(slide.headline, 600));
    colour_headline();
    text_->show_text(slide.body);
    text_->verticalScrollBar()->setValue(0);
    chart_->set_chart(slide.chart);
    chart_panel_->setVisible(slide.chart.index() != 0);
    const auto* lanes = std::get_if<LaneData>(&slide.chart);
    const bool caption_is_title = lanes != nullptr && lanes->caption == lanes->axis.title + ".";
    chart_panel_->set_title(lanes == nullptr ? "The curve"
                                             : to_qt(caption_is_title ? "The counts" : lanes->axis.title));
    chart_panel_->set_caption(caption_is_title ? "" : chart_caption(slide.chart));
    fit_type();
}

void SlideView::colour_headline() {
    headline_->setStyleSheet("color: " + Colour(slide_.tone).shown().name());
}

void SlideView::changeEvent(QEvent* event) {
    if (event->type() == QEvent::StyleChange) colour_headline();
}

void SlideView::resizeEvent(QResizeEvent* /*event*/) {
    fit_type();
}

void SlideView::fit_type() {
    const QFont usual = QApplication::font();
    const double line = QFontMetricsF(usual).height();
    double factor = std::clamp(std::min(height() / (21 * line), width() / (42 * line)), 1.0, largest_);
    headline_->setFont(scaled(usual, factor * 1.3, true));
    const QFont small = scaled(usual, std::max(1.0, factor * 0.8));
    chart_panel_->setFont(small);
    for (QWidget* part : chart_panel_->findChildren<QWidget*>())
        part->setFont(scaled(small, 1, part->objectName() == "title"));
    layout()->invalidate();
    layout()->activate();
    QTextDocument trial;
    trial.setDocumentMargin(0);
    trial.setTextWidth(text_->width() - 4);
    for (; factor > 1; factor = std::max(1.0, factor * 0.9)) {
        trial.clear();
        trial.setDefaultFont(scaled(usual, factor));
        QTextCursor cursor(&trial);
        insert_text(cursor, slide_.body, false);
        if (trial.size().height() <= text_->height() - 4) break;
    }
    text_->setFont(scaled(usual, factor));
}

}  // namespace isoprobe
