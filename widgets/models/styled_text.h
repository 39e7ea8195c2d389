#pragma once

#include <string>
#include <vector>

#include "widgets/models/theme.h"

class QTextCursor;

namespace isoprobe {

struct TextStyle {
    Colour colour = theme::ink;
    bool bold = false;
    Colour background;
    bool monospace = false;
    QString link;  ///< "kind:number", for the view to act on; it never opens anything
    QString tip;
    bool struck = false;
    bool underlined = false;

    bool operator==(const TextStyle&) const = default;
};

/// A paragraph with a bold opening.
struct Note {
    std::string lead;
    std::string text;
    Colour lead_colour = theme::ink;
    bool starts_group = false;
    QString link;  ///< of the lead
};

/// Text that is built from plain pieces, so nothing in it is ever parsed as markup.
class StyledText {
public:
    StyledText() = default;
    explicit StyledText(const std::vector<Note>& notes);

    /// Starts a paragraph, `gap` pixels below the last at the usual size of type.
    StyledText& paragraph(int gap = 1);
    StyledText& write(std::string_view text, const TextStyle& style = {});
    StyledText& note(const Note& note);
    /// A muted paragraph, unless the text is empty.
    StyledText& remark(const std::string& text);
    /// The route's name after a dot of its colour.
    StyledText& route(const Suite& suite, int route, const TextStyle& style);

    bool empty() const { return pieces_.empty(); }
    /// Links become plain text unless `with_links`.
    void insert_at(QTextCursor& cursor, bool with_links) const;
    QString html() const;

    bool operator==(const StyledText&) const = default;

private:
    struct Piece {
        QString text;
        TextStyle style;
        int gap = -1;  // from 0 up, it starts a paragraph

        bool operator==(const Piece&) const = default;
    };
    std::vector<Piece> pieces_;
};

}  // namespace isoprobe
