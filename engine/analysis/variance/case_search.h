#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/store/run.h"

namespace isoprobe {

/// The attribute under which a reply's finish reason is searched.
inline constexpr const char* finish_reason_attribute = "finish reason";

/// What one and the same reply must meet. What is empty asks for nothing.
struct ReplyQuery {
    std::string text;              ///< in any letter case; it may also be in the case's name or prompt
    std::string attribute, value;  ///< as the backend reported it, or a column of an import
    int slower_than_ms = 0;
    std::optional<int> route;

    bool asks_nothing() const { return text.empty() && attribute.empty() && slower_than_ms == 0; }
    bool operator==(const ReplyQuery&) const = default;
};

/// For each case of the eval, whether it has such a reply.
std::vector<bool> search_cases(const Run& run, int eval, const ReplyQuery& query);

}  // namespace isoprobe
