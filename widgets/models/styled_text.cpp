#include "widgets/models/styled_text.h"

#include <QFontDatabase>
#include <QFontMetricsF>
#include <QTextCursor>
#include <QTextDocument>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

QTextCharFormat format_of(const TextStyle& style, bool with_links) {
    QTextCharFormat format;
    format.setForeground(style.colour.shown());
    if (style.bold) format.setFontWeight(QFont::Bold);
    if (style.background.is_set()) format.setBackground(style.background.shown());
    if (style.monospace)
        format.setFontFamilies(QFontDatabase::systemFont(QFontDatabase::FixedFont).families());
    if (!style.tip.isEmpty()) format.setToolTip(plain_tooltip(style.tip));
    const bool is_link = with_links && !style.link.isEmpty();
    if (is_link) {
        format.setAnchor(true);
        format.setAnchorHref(style.link);
    }
    format.setFontUnderline(is_link || style.underlined);
    format.setFontStrikeOut(style.struck);
    return format;
}

QString css_of(const TextStyle& style) {
    QString css;
    if (style.colour != theme::ink) css += "color:" + QColor(style.colour.light).name() + ";";
    if (style.background.is_set()) css += "background:" + QColor(style.background.light).name() + ";";
    if (style.bold) css += "font-weight:bold;";
    if (style.monospace) css += "font-family:monospace;";
    if (style.struck) css += "text-decoration:line-through;";
    if (style.underlined) css += "text-decoration:underline;";
    return css;
}

}  // namespace

StyledText::StyledText(const std::vector<Note>& notes) {
    for (const Note& each : notes) note(each);
}

StyledText& StyledText::paragraph(int gap) {
    pieces_.push_back({{}, {}, gap});
    return *this;
}

StyledText& StyledText::write(std::string_view text, const TextStyle& style) {
    pieces_.push_back({several_lines(text), style});
    return *this;
}

StyledText& StyledText::note(const Note& note) {
    return paragraph(note.starts_group ? 12 : 4)
        .write(note.lead, {.colour = note.lead_colour, .bold = true, .link = note.link})
        .write(note.text);
}

StyledText& StyledText::remark(const std::string& text) {
    return text.empty() ? *this : paragraph(8).write(text, {theme::muted});
}

StyledText& StyledText::route(const Suite& suite, int route, const TextStyle& style) {
    // A word joiner keeps a name from wrapping at its hyphen.
    return write("●\u00a0", {theme::route_colour(route)})
        .write(replace_all(printable(suite.routes[route].name, 60), "-", "-\u2060"), style);
}

void StyledText::insert_at(QTextCursor& cursor, bool with_links) const {
    const double scale = QFontMetricsF(cursor.document()->defaultFont()).height() / 15;
    QTextBlockFormat block;
    block.setLayoutDirection(Qt::LeftToRight);
    if (cursor.atStart()) cursor.setBlockFormat(block);
    for (const Piece& piece : pieces_) {
        if (piece.gap >= 0 && !cursor.atStart()) {
            block.setTopMargin(piece.gap * scale);
            cursor.insertBlock(block, {});
        }
        cursor.insertText(QString(piece.text).replace('\n', QChar::LineSeparator),
                          format_of(piece.style, with_links));
    }
}

QString StyledText::html() const {
    QString html = "<p>";
    for (const Piece& piece : pieces_) {
        if (piece.gap >= 0) html += QString("</p>\n<p style=\"margin-top:%1px\">").arg(piece.gap * 3 / 2);
        if (piece.text.isEmpty()) continue;
        const QString css = css_of(piece.style);
        html += css.isEmpty() ? piece.text.toHtmlEscaped()
                              : "<span style=\"" + css + "\">" + piece.text.toHtmlEscaped() + "</span>";
    }
    return html + "</p>\n";
}

}  // namespace isoprobe
