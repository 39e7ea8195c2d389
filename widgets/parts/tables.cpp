#include "widgets/parts/tables.h"

#include <QGuiApplication>
#include <QHeaderView>

#include "widgets/state/memory.h"

namespace isoprobe {
namespace {

QString width_key(const QTableView& table, int column) {
    const QString title = table.model()->headerData(column, Qt::Horizontal).toString();
    return "layout/columns/" + table.objectName() + "/" +
           QString::fromLatin1(title.toUtf8().toPercentEncoding());
}

}  // namespace

QVariant TableCell::data(int role) const {
    if (role == Qt::ForegroundRole && colour.is_set()) return colour.shown();
    if (role != Qt::BackgroundRole || !tinted) return QTableWidgetItem::data(role);
    QColor faint = colour;
    faint.setAlpha(26);
    return faint;
}

void style_table(QTableView& table, const QString& name) {
    table.setObjectName(name);
    table.setSelectionBehavior(QAbstractItemView::SelectRows);
    table.setEditTriggers(QAbstractItemView::NoEditTriggers);
    table.setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
    table.setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    table.setShowGrid(false);
    table.setWordWrap(false);
    table.setTabKeyNavigation(false);
    table.horizontalHeader()->setHighlightSections(false);
    table.verticalHeader()->hide();
    table.verticalHeader()->setDefaultSectionSize(table.fontMetrics().height() + 9);
    QObject::connect(
        table.horizontalHeader(), &QHeaderView::sectionResized, &table, [&table](int column, int, int width) {
            const bool by_hand =
                QGuiApplication::mouseButtons() != Qt::NoButton && table.horizontalHeader()->underMouse();
            if (by_hand && width > 0) remember(width_key(table, column), width);
        });
}

void size_column(QTableView& table, int column, int usual) {
    table.setColumnWidth(column, recall(width_key(table, column), usual).toInt());
}

QTableWidget* plain_table(const QString& name) {
    auto* table = new QTableWidget;
    style_table(*table, name);
    table->setSelectionMode(QAbstractItemView::SingleSelection);
    table->horizontalHeader()->setDefaultAlignment(Qt::AlignLeft);
    table->horizontalHeader()->setStretchLastSection(true);
    table->horizontalHeader()->setResizeContentsPrecision(50);
    return table;
}

void fill_table(QTableWidget& widget, const Table& table, const QStringList& meanings) {
    widget.setColumnCount(static_cast<int>(table[0].size()));
    widget.setRowCount(static_cast<int>(table.size()) - 1);
    for (int column = 0; column < widget.columnCount(); ++column) {
        const auto cell_of = [&](int row) {
            auto* cell = new TableCell(one_line(table[row][column], 400));
            cell->setToolTip(plain_tooltip(meanings.value(column, cell->text())));
            return cell;
        };
        widget.setHorizontalHeaderItem(column, cell_of(0));
        for (int row = 0; row < widget.rowCount(); ++row) widget.setItem(row, column, cell_of(row + 1));
        widget.resizeColumnToContents(column);
        const bool stretches = column + 1 == widget.columnCount();
        size_column(widget, column, stretches ? 100 : std::min(widget.columnWidth(column) + 14, 320));
    }
}

TableCell& cell_at(const QTableWidget& table, int row, int column) {
    return static_cast<TableCell&>(*table.item(row, column));
}

Table table_of(const QTableView& table) {
    const QAbstractItemModel& model = *table.model();
    const auto text_of = [](const QVariant& value) {
        return value.toString().remove(QChar(0x2068)).remove(QChar(0x2069)).toStdString();
    };
    Table rows;
    for (int row = -1; row < model.rowCount(); ++row) {
        std::vector<std::string>& cells = rows.emplace_back();
        if (!table.verticalHeader()->isHidden())
            cells.push_back(row < 0 ? "" : text_of(model.headerData(row, Qt::Vertical)));
        for (int column = 0; column < model.columnCount(); ++column) {
            if (!table.isColumnHidden(column))
                cells.push_back(text_of(row < 0 ? model.headerData(column, Qt::Horizontal)
                                                : model.index(row, column).data()));
        }
    }
    return rows;
}

}  // namespace isoprobe
