#include "widgets/parts/plain_document.h"

#include <QScrollBar>
#include <QTextTable>

namespace isoprobe {
namespace {

void insert_columns(QTextCursor& cursor, const std::vector<std::array<StyledText, 2>>& rows) {
    const QTextLength half(QTextLength::PercentageLength, 50);
    QTextTableFormat format;
    format.setColumnWidthConstraints({half, half});
    format.setBorderCollapse(true);
    format.setBorderBrush(theme::rule.shown());
    format.setBorderStyle(QTextFrameFormat::BorderStyle_Solid);
    format.setCellPadding(7);
    const QTextTable* table = cursor.insertTable(static_cast<int>(rows.size()), 2, format);
    for (int cell = 0; cell < 2 * table->rows(); ++cell) {
        QTextCursor inside = table->cellAt(cell / 2, cell % 2).firstCursorPosition();
        insert_text(inside, rows[cell / 2].at(cell % 2), false);
    }
}

}  // namespace

PlainDocument::PlainDocument(QWidget* parent) : QTextBrowser(parent) {
    setOpenLinks(false);
    setTextInteractionFlags(Qt::TextBrowserInteraction);
    setUndoRedoEnabled(false);
    document()->setDocumentMargin(0);
}

void PlainDocument::show_text(StyledText text) {
    if (text == text_) return;
    text_ = std::move(text);
    lay_out();
}

void PlainDocument::show_columns(std::vector<std::array<StyledText, 2>> rows) {
    rows_ = std::move(rows);
    lay_out();
}

void PlainDocument::on_link(std::function<void(const QString&, int)> action) {
    // Queued, since the action may replace the text that is being clicked.
    connect(
        this, &QTextBrowser::anchorClicked, this,
        [action = std::move(action)](const QUrl& link) { action(link.scheme(), link.path().toInt()); },
        Qt::QueuedConnection);
}

void PlainDocument::changeEvent(QEvent* event) {
    QTextBrowser::changeEvent(event);
    if (event->type() == QEvent::StyleChange || event->type() == QEvent::FontChange) lay_out();
}

void PlainDocument::lay_out() {
    const int scrolled = verticalScrollBar()->value();
    QTextCursor cursor(document());
    cursor.beginEditBlock();
    cursor.select(QTextCursor::Document);
    cursor.removeSelectedText();
    insert_text(cursor, text_, true);
    if (!rows_.empty()) insert_columns(cursor, rows_);
    cursor.endEditBlock();
    setTextCursor(QTextCursor(document()));  // else the view follows its cursor to the end
    verticalScrollBar()->setValue(scrolled);
}

}  // namespace isoprobe
