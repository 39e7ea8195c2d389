#pragma once

#include <QLabel>

#include "widgets/theme.h"

namespace isoprobe {

/// One line of plain text that takes what room there is. Its tooltip has all of it.
class ElidedLabel : public QLabel {
public:
    explicit ElidedLabel(Qt::TextElideMode mode) : mode_(mode) {
        setObjectName("caption");
        setTextFormat(Qt::PlainText);
        setTextInteractionFlags(Qt::TextSelectableByMouse);
        setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    }

    void show_text(const QString& text) {
        whole_ = text;
        setToolTip(text.isEmpty() ? text : plain_tooltip(text));
        resizeEvent(nullptr);
    }

    QSize sizeHint() const override { return {1, QLabel::sizeHint().height()}; }
    QSize minimumSizeHint() const override { return sizeHint(); }

private:
    void resizeEvent(QResizeEvent* /*event*/) override {
        setText(fontMetrics().elidedText(whole_, mode_, width()));
    }

    Qt::TextElideMode mode_;
    QString whole_;
};

}  // namespace isoprobe
