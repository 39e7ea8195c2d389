#pragma once

#include "engine/analysis/analysis.h"

namespace isoprobe {

inline constexpr std::string_view redacted_text = "[redacted]";

/// Its `compared` is a placeholder, which tells only which variants are equal.
inline bool is_redacted(const Variant& variant) {
    return variant.text == redacted_text && variant.compared != redacted_text;
}

/// Drops each variant's text and tokens, and every fork. `placeholder` gets each variant's `compared`.
void drop_reply_texts(Analysis& analysis, void (*placeholder)(std::string&));

}  // namespace isoprobe
