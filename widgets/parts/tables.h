#pragma once

#include <QTableWidget>

#include "engine/report/document/text_layout.h"
#include "widgets/models/theme.h"

namespace isoprobe {

/// A cell whose colours follow the theme.
class TableCell : public QTableWidgetItem {
public:
    using QTableWidgetItem::QTableWidgetItem;
    QVariant data(int role) const override;

    Colour colour;
    bool tinted = false;  ///< with a faint background of that colour
};

/// A column that the user drags keeps that width, by its title, under `name`.
void style_table(QTableView& table, const QString& name);
/// Gives the column that width, or else this one.
void size_column(QTableView& table, int column, int usual);

QTableWidget* plain_table(const QString& name);
/// The first row is the header. `meanings` say in a sentence what each column holds.
void fill_table(QTableWidget& widget, const Table& table, const QStringList& meanings = {});
TableCell& cell_at(const QTableWidget& table, int row, int column);

/// Exactly the rows and columns that are shown, in their order.
Table table_of(const QTableView& table);

}  // namespace isoprobe
