#pragma once

#include <QColor>
#include <QString>
#include <string_view>

#include "engine/analysis/analysis.h"

namespace isoprobe::theme {

inline constexpr QColor ink(0x1c, 0x24, 0x30);
inline constexpr QColor muted(0x5a, 0x65, 0x75);
inline constexpr QColor rule(0xdc, 0xe1, 0xe8);
inline constexpr QColor backdrop(0xf1, 0xf3, 0xf6);
inline constexpr QColor paper(0xff, 0xff, 0xff);
inline constexpr QColor selection(0xdd, 0xea, 0xfb);
inline constexpr QColor accent(0x1f, 0x5f, 0xbf);
inline constexpr QColor good(0x1a, 0x7a, 0x48);
inline constexpr QColor doubt(0x9a, 0x62, 0x00);
inline constexpr QColor bad(0xbf, 0x2b, 0x2b);
inline constexpr QColor mark(0xff, 0xdf, 0x7e);

/// By the route's place in the suite, so it is the same in every view.
QColor route_colour(int route);
/// Pale, and grey for the commonest variant, so that only the others catch the eye.
QColor variant_colour(std::size_t variant);

QColor verdict_colour(Verdict verdict);

void apply();

}  // namespace isoprobe::theme

namespace isoprobe {

inline QString to_qt(std::string_view text) {
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

/// Qt guesses whether a tooltip is markup. This keeps any text as text.
QString plain_tooltip(const QString& text);

}  // namespace isoprobe
