#include "widgets/parts/message_bar.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QToolButton>

#include "widgets/models/theme.h"
#include "widgets/parts/controls.h"

namespace isoprobe {

MessageBar::MessageBar() : text_(plain_label("message")) {
    text_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    auto* dismiss = new QToolButton;
    dismiss->setText("✕");
    dismiss->setAccessibleName("Dismiss");
    connect(dismiss, &QToolButton::clicked, this, &QWidget::hide);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(14, 4, 8, 4);
    row->addWidget(text_, 1);
    row->addWidget(dismiss);
    hide();
}

void MessageBar::show_message(const QString& text, bool is_error) {
    is_error_ = is_error;
    text_->setObjectName(is_error ? "error" : "message");
    text_->setText((is_error ? "✗  " : "✓  ") + several_lines(start_of(text.toStdString(), 900)));
    show();
    update();
}

void MessageBar::paintEvent(QPaintEvent* /*event*/) {
    QPainter(this).fillRect(rect(), (is_error_ ? theme::removed : theme::added).shown());
}

void announce(const QWidget& from, const QString& text, bool is_error) {
    for (const QWidget* place = &from; place != nullptr; place = place->parentWidget()) {
        for (QFrame* child : place->findChildren<QFrame*>(Qt::FindDirectChildrenOnly)) {
            if (auto* bar = dynamic_cast<MessageBar*>(child)) return bar->show_message(text, is_error);
        }
    }
}

bool attempt(const QWidget& from, const std::function<void()>& action) try {
    action();
    return true;
} catch (const std::exception& error) {
    announce(from, QString::fromUtf8(error.what()), true);
    return false;
}

}  // namespace isoprobe
