#pragma once

#include <optional>

#include "engine/runner/jinja/value.h"

namespace isoprobe::runner::jinja {

/// As Python's `str`.
Text printed(const Value& value);

struct JsonStyle {
    std::optional<std::int64_t> indent;
    Text comma, colon;
    bool sorts_keys = false, is_ascii = false;
};
/// As Python's `json.dumps`.
Text as_json(const Value& value, const JsonStyle& style);

}  // namespace isoprobe::runner::jinja
