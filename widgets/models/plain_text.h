// Users' and models' text, made safe for Qt.
#pragma once

#include <QString>
#include <string>
#include <string_view>

#include "engine/base/text.h"

namespace isoprobe {

inline QString to_qt(std::string_view text) {
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

/// Fenced in if it runs right to left, so that it cannot reorder the words and metrics around it.
QString isolated(const QString& text);
/// Controls become escapes, and what is beyond `most_characters` an ellipsis.
QString one_line(std::string_view text, std::size_t most_characters = 200);
/// The same for a tab, a button or a menu, where & would be lost.
QString menu_text(std::string_view text, std::size_t most_characters);
/// Line breaks are kept; other controls become escapes.
QString several_lines(std::string_view text);
/// Qt guesses whether a tooltip is markup. This keeps any text as text.
QString plain_tooltip(const QString& text);

}  // namespace isoprobe
