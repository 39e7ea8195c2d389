#pragma once

#include <QFrame>

#include "engine/report/text_layout.h"

class QHBoxLayout;
class QLabel;
class QTableView;
class QTableWidget;
class QVBoxLayout;

namespace isoprobe {

/// A label that never takes its text for markup. `role` picks its style: "title" or "caption".
QLabel* plain_label(const QString& role, const QString& text = {});

inline constexpr int panel_gap = 10;
QVBoxLayout* page_layout(QWidget* page);
/// A splitter that starts with these shares.
QWidget* split(Qt::Orientation orientation, const std::vector<std::pair<QWidget*, int>>& parts);

void style_table(QTableView& table);
QTableWidget* plain_table();
/// The first row is the header.
void fill_table(QTableWidget& widget, const Table& table);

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
