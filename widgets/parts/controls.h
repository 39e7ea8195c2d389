// Small makers of widgets and layouts, so that all pages look and behave alike.
#pragma once

#include <QComboBox>
#include <QPushButton>
#include <functional>
#include <vector>

class QLabel;
class QToolButton;
class QVBoxLayout;

namespace isoprobe {

/// A label that never takes its text for markup. `role` picks its style: "title" or "caption".
QLabel* plain_label(const QString& role, const QString& text = {});
/// The same on one line, at its full width.
QLabel* short_label(const QString& role, const QString& text);

QPushButton* button(const QString& text, std::function<void()> action);
/// The one that a page leads to.
QPushButton* main_button(const QString& text, std::function<void()> action);
/// A small switch for a panel's heading, whose state is remembered.
QToolButton* toggle(const QString& text, const QString& tip, std::function<void()> action);
/// It is as wide as so many `characters`, or with 0 as its longest item.
QComboBox* choice_box(const QString& name, const QStringList& choices = {}, int characters = 0);

inline constexpr int panel_gap = 10;
QVBoxLayout* page_layout(QWidget* page);
/// Side by side. A null stands for a stretch.
QWidget* row_of(const std::vector<QWidget*>& widgets);
QWidget* scrolling(QWidget* content);

/// A splitter that starts with these shares, and remembers under `name` where it is dragged.
QWidget* split(const QString& name, Qt::Orientation orientation,
               const std::vector<std::pair<QWidget*, int>>& parts);
void reset_splitters(const QWidget& window);

}  // namespace isoprobe
