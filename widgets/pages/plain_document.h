#pragma once

#include <QTextBrowser>
#include <string>
#include <string_view>
#include <vector>

#include "widgets/theme.h"

namespace isoprobe {

/// Styled text that is built from plain pieces, so nothing in it is ever parsed as markup.
class PlainDocument : public QTextBrowser {
public:
    explicit PlainDocument(QWidget* parent = nullptr);

protected:
    struct Style {
        QColor colour = theme::ink;
        bool bold = false;
        QColor background;
        bool monospace = false;
        QString link;  ///< a click emits `anchorClicked` with it, and opens nothing

        bool operator==(const Style&) const = default;
    };

    /// Starts a paragraph, `gap` pixels below the last.
    void paragraph(int gap = 1);
    /// Line breaks are kept; other controls are shown as escapes.
    void write(std::string_view text, const Style& style);
    /// Shows what was written since the last call. Unchanged text keeps its selection, and any keeps its
    /// scroll.
    void commit();

private:
    struct Piece {
        QString text;
        Style style;
        int gap = -1;  // from 0 up, it starts a paragraph

        bool operator==(const Piece&) const = default;
    };
    std::vector<Piece> draft_, shown_;
};

struct Note {
    std::string lead;  ///< in bold, before the text
    std::string text;
    QColor lead_colour = theme::ink;
    bool starts_group = false;
};

class NotesView : public PlainDocument {
public:
    using PlainDocument::PlainDocument;
    void show_notes(const std::vector<Note>& notes);
};

}  // namespace isoprobe
