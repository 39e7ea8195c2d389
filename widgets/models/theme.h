#pragma once

#include <QColor>
#include <QFont>
#include <QPixmap>

#include "engine/analysis/analysis.h"
#include "engine/report/document/tone.h"
#include "widgets/models/plain_text.h"

namespace isoprobe {

/// One colour in both themes. It is chosen when drawn, so that what holds it follows a change of theme.
struct Colour {
    QRgb light = 0;
    QRgb dark = 0;

    constexpr Colour(QRgb on_light = 0, QRgb on_dark = 0) : light(on_light), dark(on_dark) {}
    Colour(Tone tone);  // NOLINT(google-explicit-constructor)
    QColor shown() const;
    operator QColor() const { return shown(); }  // NOLINT(google-explicit-constructor)
    bool is_set() const { return light != 0; }
    bool operator==(const Colour&) const = default;
};

QFont scaled(QFont font, double factor, bool bold = false);

}  // namespace isoprobe

namespace isoprobe::theme {

inline constexpr Colour ink{0x1c2430, 0xe6eaf0};
inline constexpr Colour muted{0x566171, 0xa3adbb};
inline constexpr Colour rule{0xdce1e8, 0x39414d};
inline constexpr Colour backdrop{0xf1f3f6, 0x14181e};
inline constexpr Colour paper{0xffffff, 0x1f252d};
inline constexpr Colour selection{0xe2edfc, 0x283a52};
inline constexpr Colour accent{0x1f5fbf, 0x82b4ff};
inline constexpr Colour good{0x176f41, 0x62d196};
inline constexpr Colour doubt{0x8a5700, 0xebb752};
inline constexpr Colour bad{0xb82626, 0xff8f87};
inline constexpr Colour mark{0xffdf7e, 0x6b5310};
inline constexpr Colour removed{0xffd9d6, 0x5c2a2a};
inline constexpr Colour added{0xcdeedb, 0x1f4d35};

/// By the route's place in the suite, so it is the same in every view.
Colour route_colour(int route);
QPixmap route_dot(int route);
/// Faint, and grey for the commonest variant, so that only the others catch the eye.
Colour variant_colour(std::size_t variant);

Colour cause_colour(int kind);

enum class Mode { System, Light, Dark };
void apply(Mode mode = Mode::Light);

/// While it lives, colours are the light theme's: an export is for paper and slides.
class OnPaper {
public:
    OnPaper();
    OnPaper(const OnPaper&) = delete;
    OnPaper& operator=(const OnPaper&) = delete;
    ~OnPaper();

private:
    bool was_dark_;
};

}  // namespace isoprobe::theme
