#include "widgets/models/plain_text.h"

#include <QList>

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

}  // namespace isoprobe
