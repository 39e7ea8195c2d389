#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace valijson {
class Schema;
}

namespace isoprobe {

/// JSON Schema, draft 7. No reference to another file or host is followed.
class JsonSchema {
public:
    /// Throws std::invalid_argument, also for keywords of later drafts, which would be ignored silently.
    explicit JsonSchema(const std::string& text);

    /// 1 or 0; nothing if the answer is too long for the schema's patterns to be checked safely.
    std::optional<double> score(std::string_view answer) const;

private:
    std::shared_ptr<valijson::Schema> schema_;
    bool has_patterns_;
};

}  // namespace isoprobe
