#include "widgets/models/plain_text.h"

#include <QList>

#include "engine/base/text.h"

namespace isoprobe {

QString isolated(const QString& text) {
    const bool runs_leftward = std::ranges::any_of(text, [](QChar each) {
        return each.direction() == QChar::DirR || each.direction() == QChar::DirAL ||
               each.direction() == QChar::DirAN;
    });
    return runs_leftward ? QChar(0x2068) + text + QChar(0x2069) : text;
}

QString one_line(std::string_view text, std::size_t most_characters) {
    return isolated(to_qt(printable(text, most_characters)));
}

QString menu_text(std::string_view text, std::size_t most_characters) {
    return one_line(text, most_characters).replace('&', "&&");
}

QString several_lines(std::string_view text) {
    QStringList lines;
    for (const std::string_view line : split(text, '\n')) lines.append(one_line(line, line.size()));
    return lines.join('\n');
}

QString plain_tooltip(const QString& text) {
    return text.isEmpty() ? text : "<p style='white-space:pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

std::string with_visible_space(std::string_view text) {
    QString shown;
    for (const char32_t code : to_qt(text).toUcs4()) {
        const bool is_variation_selector = code >= 0xfe00 && code <= 0xfe0f;
        if (const std::size_t sign = std::u32string_view(U" \n\t\r").find(code);
            sign != std::u32string_view::npos) {
            shown += std::array{"·", "↵\n", "⇥", "␍"}.at(sign);
        } else if (QChar::isSpace(code) || QChar::category(code) == QChar::Other_Format ||
                   is_variation_selector) {
            shown += QString("\\u%1").arg(std::uint32_t{code}, 4, 16, QChar('0'));
        } else {
            shown += QString::fromUcs4(&code, 1);
        }
    }
    return shown.toStdString();
}

std::string start_of(std::string_view text, std::size_t bytes) {
    return text.size() <= bytes ? std::string(text)
                                : std::string(text.substr(0, character_start(text, bytes))) + "…";
}

std::string end_of(std::string_view text, std::size_t bytes) {
    return text.size() <= bytes ? std::string(text)
                                : "…" + std::string(text.substr(character_start(text, text.size() - bytes)));
}

}  // namespace isoprobe
