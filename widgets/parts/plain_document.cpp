#include "widgets/parts/plain_document.h"

#include <QScrollBar>

namespace isoprobe {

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
    cursor.endEditBlock();
    setTextCursor(QTextCursor(document()));  // else the view follows its cursor to the end
    verticalScrollBar()->setValue(scrolled);
}

}  // namespace isoprobe
