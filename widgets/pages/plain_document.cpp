#include "widgets/pages/plain_document.h"

#include <QFontDatabase>
#include <QScrollBar>
#include <QTextBlock>

#include "engine/base/text.h"

namespace isoprobe {

PlainDocument::PlainDocument(QWidget* parent) : QTextBrowser(parent) {
    setOpenLinks(false);
    setTextInteractionFlags(Qt::TextBrowserInteraction);
    setUndoRedoEnabled(false);
    document()->setDocumentMargin(0);
}

void PlainDocument::paragraph(int gap) {
    draft_.push_back({{}, {}, gap});
}

void PlainDocument::write(std::string_view text, const Style& style) {
    QString shown;
    for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
        end = text.find('\n');
        shown += to_qt(printable(text.substr(0, end), text.size()));
        if (end != std::string_view::npos) shown += QChar::LineSeparator;
    }
    draft_.push_back({shown, style});
}

void PlainDocument::commit() {
    if (std::vector<Piece> draft = std::exchange(draft_, {}); draft != shown_) {
        shown_ = std::move(draft);
    } else {
        return;
    }
    const int scrolled = verticalScrollBar()->value();
    QTextCursor cursor(document());
    cursor.beginEditBlock();
    cursor.select(QTextCursor::Document);
    cursor.removeSelectedText();
    for (const Piece& piece : shown_) {
        if (piece.gap >= 0 && !cursor.atStart()) {
            QTextBlockFormat block;
            block.setTopMargin(piece.gap);
            cursor.insertBlock(block, {});
        }
        QTextCharFormat format;
        format.setForeground(piece.style.colour);
        if (piece.style.bold) format.setFontWeight(QFont::Bold);
        if (piece.style.background.isValid()) format.setBackground(piece.style.background);
        if (piece.style.monospace)
            format.setFontFamilies(QFontDatabase::systemFont(QFontDatabase::FixedFont).families());
        if (!piece.style.link.isEmpty()) {
            format.setAnchor(true);
            format.setAnchorHref(piece.style.link);
            format.setFontUnderline(true);
        }
        cursor.insertText(piece.text, format);
    }
    cursor.endEditBlock();
    setTextCursor(QTextCursor(document()));  // else the view follows its cursor to the end
    verticalScrollBar()->setValue(scrolled);
}

void NotesView::show_notes(const std::vector<Note>& notes) {
    for (const Note& note : notes) {
        paragraph(note.starts_group ? 12 : 4);
        write(note.lead, {note.lead_colour, true});
        write(note.text, {});
    }
    commit();
}

}  // namespace isoprobe
