#pragma once

#include <QFrame>
#include <functional>

class QLabel;

namespace isoprobe {

/// The window's latest fault or confirmation, until it is dismissed.
class MessageBar : public QFrame {
public:
    MessageBar();
    void show_message(const QString& text, bool is_error);

private:
    void paintEvent(QPaintEvent* event) override;

    QLabel* text_;
    bool is_error_ = false;
};

/// In the bar of the nearest window that has one.
void announce(const QWidget& from, const QString& text, bool is_error = false);
/// Announces what `action` throws. True if it threw nothing.
bool attempt(const QWidget& from, const std::function<void()>& action);

}  // namespace isoprobe
