#pragma once

#include <QFrame>

class QHBoxLayout;
class QLabel;

namespace isoprobe {

/// A label that never takes its text for markup. `role` picks its style: "title" or "caption".
QLabel* plain_label(const QString& role, const QString& text = {});

/// A card with a title, a caption and one widget.
class Panel : public QFrame {
public:
    Panel(const QString& title, QWidget* content);

    void set_title(const QString& title);
    void set_caption(const QString& caption);
    /// Puts a control beside the title.
    void add_control(QWidget* control);

private:
    QLabel* title_;
    QLabel* caption_;
    QHBoxLayout* heading_;
};

}  // namespace isoprobe
