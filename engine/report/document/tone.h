// What a piece of a report means to the eye. Each painter chooses the colour.
#pragma once

#include <algorithm>
#include <array>

#include "engine/analysis/gate/verdict.h"

namespace isoprobe {

struct Tone {
    enum class Kind {
        None,
        Ink,
        Muted,
        Accent,
        Good,
        Doubt,
        Bad,
        Mark,
        Removed,
        Added,
        Route,
        Variant,
        Cause,
        Gap
    };
    Kind kind = Kind::None;
    /// Of a route in the suite, of a variant in its case, or of a kind of cause; or a gap in percent of a
    /// nat.
    int index = 0;

    bool operator==(const Tone&) const = default;
};

namespace tone {

inline constexpr Tone ink{Tone::Kind::Ink}, muted{Tone::Kind::Muted}, accent{Tone::Kind::Accent};
inline constexpr Tone good{Tone::Kind::Good}, doubt{Tone::Kind::Doubt}, bad{Tone::Kind::Bad};
inline constexpr Tone mark{Tone::Kind::Mark}, removed{Tone::Kind::Removed}, added{Tone::Kind::Added};

constexpr Tone of_route(int route) {
    return {Tone::Kind::Route, route};
}
constexpr Tone of_variant(std::size_t variant) {
    return {Tone::Kind::Variant, static_cast<int>(variant)};
}
constexpr Tone of_gap(double nats) {
    return {Tone::Kind::Gap, static_cast<int>(100 * std::clamp(nats, 0.0, 1.0))};
}
constexpr Tone of_verdict(Verdict verdict) {
    return std::array{muted, good, doubt, bad}.at(static_cast<std::size_t>(verdict));
}

}  // namespace tone
}  // namespace isoprobe
