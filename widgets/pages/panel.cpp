#include "widgets/pages/panel.h"

#include <QBoxLayout>
#include <QLabel>

namespace isoprobe {

QLabel* plain_label(const QString& role, const QString& text) {
    auto* label = new QLabel;
    label->setObjectName(role);
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    label->setWordWrap(true);
    label->setMinimumWidth(1);
    return label;
}

Panel::Panel(const QString& title, QWidget* content)
    : title_(plain_label("title", title)), caption_(plain_label("caption")), heading_(new QHBoxLayout) {
    setObjectName("panel");
    content->setAccessibleName(title);
    title_->setWordWrap(false);
    title_->setMinimumHeight(fontMetrics().height() + 10);  // as tall as with a control beside it
    heading_->addWidget(title_, 1);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(14, 8, 14, 8);
    layout->setSpacing(3);
    layout->addLayout(heading_);
    layout->addWidget(caption_);
    layout->addWidget(content, 1);
    caption_->hide();
}

void Panel::set_title(const QString& title) {
    title_->setText(title);
}

void Panel::set_caption(const QString& caption) {
    caption_->setText(caption);
    caption_->setVisible(!caption.isEmpty());
}

void Panel::add_control(QWidget* control) {
    heading_->addWidget(control);
}

}  // namespace isoprobe
