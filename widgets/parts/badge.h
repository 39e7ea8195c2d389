#pragma once

#include <QLabel>
#include <QPainter>

#include "widgets/models/theme.h"

namespace isoprobe {

/// A verdict in a word, on its colour.
class Badge : public QLabel {
public:
    explicit Badge(const QString& name) {
        setObjectName(name);
        setTextFormat(Qt::PlainText);
        setContentsMargins(10, 3, 10, 3);
        setFont(scaled(font(), 1, true));
    }

    void set(const QString& text, Colour colour) {
        colour_ = colour;
        setText(text);
        update();
    }

private:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(Qt::NoPen);
        painter.setBrush(colour_.shown());
        painter.drawRoundedRect(rect(), 5, 5);
        painter.setPen(theme::paper);
        painter.drawText(rect(), Qt::AlignCenter, text());
    }

    Colour colour_ = theme::muted;
};

}  // namespace isoprobe
