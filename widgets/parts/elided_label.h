#pragma once

#include <QLabel>

#include "widgets/models/plain_text.h"

namespace isoprobe {

/// One line of plain text that takes what room there is. Its tooltip has what does not fit.
class ElidedLabel : public QLabel {
public:
    explicit ElidedLabel(Qt::TextElideMode mode, const QString& role = "caption") : mode_(mode) {
        setObjectName(role);
        setTextFormat(Qt::PlainText);
        setAlignment(Qt::AlignLeft | Qt::AlignAbsolute | Qt::AlignVCenter);
        setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    }

    void show_text(const QString& text) {
        whole_ = text;
        resizeEvent(nullptr);
    }
    const QString& whole_text() const { return whole_; }

    QSize sizeHint() const override { return {1, QLabel::sizeHint().height()}; }
    QSize minimumSizeHint() const override { return sizeHint(); }

private:
    void resizeEvent(QResizeEvent* /*event*/) override {
        setText(fontMetrics().elidedText(whole_, mode_, width()));
        setToolTip(text() == whole_ ? "" : plain_tooltip(whole_));
    }

    Qt::TextElideMode mode_;
    QString whole_;
};

}  // namespace isoprobe
