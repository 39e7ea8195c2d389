#include "widgets/pages/panel.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QSplitter>
#include <QTableWidget>

#include "engine/base/text.h"
#include "widgets/theme.h"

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

QVBoxLayout* page_layout(QWidget* page) {
    auto* layout = new QVBoxLayout(page);
    layout->setContentsMargins(12, 6, 12, 12);
    layout->setSpacing(panel_gap);
    return layout;
}

QWidget* split(Qt::Orientation orientation, const std::vector<std::pair<QWidget*, int>>& parts) {
    auto* splitter = new QSplitter(orientation);
    splitter->setHandleWidth(panel_gap);
    splitter->setChildrenCollapsible(false);
    QList<int> sizes;
    for (const auto& [widget, share] : parts) {
        splitter->addWidget(widget);
        sizes.append(share * 100);
    }
    splitter->setSizes(sizes);
    return splitter;
}

void style_table(QTableView& table) {
    table.setSelectionBehavior(QAbstractItemView::SelectRows);
    table.setEditTriggers(QAbstractItemView::NoEditTriggers);
    table.setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
    table.setShowGrid(false);
    table.setWordWrap(false);
    table.setTabKeyNavigation(false);
    table.horizontalHeader()->setHighlightSections(false);
    table.verticalHeader()->hide();
    table.verticalHeader()->setDefaultSectionSize(table.fontMetrics().height() + 11);
}

QTableWidget* plain_table() {
    auto* table = new QTableWidget;
    style_table(*table);
    table->horizontalHeader()->setDefaultAlignment(Qt::AlignLeft);
    table->horizontalHeader()->setMinimumSectionSize(80);
    table->horizontalHeader()->setStretchLastSection(true);
    return table;
}

void fill_table(QTableWidget& widget, const Table& table) {
    widget.setColumnCount(static_cast<int>(table[0].size()));
    widget.setRowCount(static_cast<int>(table.size()) - 1);
    for (int column = 0; column < widget.columnCount(); ++column) {
        widget.setHorizontalHeaderItem(column, new QTableWidgetItem(to_qt(table[0][column])));
        for (int row = 0; row < widget.rowCount(); ++row)
            widget.setItem(row, column, new QTableWidgetItem(to_qt(printable(table[row + 1][column], 400))));
    }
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
