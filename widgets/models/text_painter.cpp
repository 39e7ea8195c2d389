#include "widgets/models/text_painter.h"

#include <QFontDatabase>
#include <QFontMetricsF>
#include <QTextCursor>
#include <QTextDocument>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

QTextCharFormat format_of(const TextStyle& style, bool with_links) {
    QTextCharFormat format;
    format.setForeground(Colour(style.colour).shown());
    if (style.bold) format.setFontWeight(QFont::Bold);
    if (style.background != Tone()) format.setBackground(Colour(style.background).shown());
    if (style.monospace)
        format.setFontFamilies(QFontDatabase::systemFont(QFontDatabase::FixedFont).families());
    if (!style.tip.empty()) format.setToolTip(plain_tooltip(to_qt(style.tip)));
    const bool is_link = with_links && !style.link.empty();
    if (is_link) {
        format.setAnchor(true);
        format.setAnchorHref(to_qt(style.link));
    }
    format.setFontUnderline(is_link || style.underlined);
    format.setFontStrikeOut(style.struck);
    return format;
}

QString css_of(const TextStyle& style) {
    QString css;
    if (style.colour != tone::ink) css += "color:" + QColor(Colour(style.colour).light).name() + ";";
    if (style.background != Tone())
        css += "background:" + QColor(Colour(style.background).light).name() + ";";
    if (style.bold) css += "font-weight:bold;";
    if (style.monospace) css += "font-family:monospace;";
    if (style.struck) css += "text-decoration:line-through;";
    if (style.underlined) css += "text-decoration:underline;";
    return css;
}

Paragraph as_paragraph(const std::variant<Paragraph, TableBlock>& block) {
    const auto* table = std::get_if<TableBlock>(&block);
    if (table == nullptr) return std::get<Paragraph>(block);
    const std::string lines = format_table(table->rows, 0, table->left_columns);
    return {{{lines.substr(0, lines.size() - 1), {.monospace = true}}}, 6};
}

}  // namespace

void insert_text(QTextCursor& cursor, const StyledText& text, bool with_links) {
    const double scale = QFontMetricsF(cursor.document()->defaultFont()).height() / 15;
    QTextBlockFormat format;
    format.setLayoutDirection(Qt::LeftToRight);
    bool is_first = cursor.atStart() || (cursor.currentTable() != nullptr && cursor.atBlockStart());
    if (is_first) cursor.setBlockFormat(format);
    for (const auto& block : text.blocks) {
        const Paragraph shown = as_paragraph(block);
        format.setTopMargin(shown.gap * scale);
        if (!std::exchange(is_first, false) && !cursor.atStart()) cursor.insertBlock(format, {});
        for (const auto& [piece, style] : shown.spans)
            cursor.insertText(several_lines(piece).replace('\n', QChar::LineSeparator),
                              format_of(style, with_links));
    }
}

QString html_of(const StyledText& text) {
    QString html;
    for (const auto& block : text.blocks) {
        const Paragraph shown = as_paragraph(block);
        html += QString("<p style=\"margin-top:%1px\">").arg(shown.gap * 3 / 2);
        for (const auto& [piece, style] : shown.spans) {
            const QString css = css_of(style), escaped = several_lines(piece).toHtmlEscaped();
            html += css.isEmpty() ? escaped : "<span style=\"" + css + "\">" + escaped + "</span>";
        }
        html += "</p>\n";
    }
    return html;
}

}  // namespace isoprobe
