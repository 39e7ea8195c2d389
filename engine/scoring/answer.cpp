#include "engine/scoring/answer.h"

#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// Makes 1.0 and 1 one number. False if a number is too large to have been parsed exactly, when two
/// different ones could look equal.
bool normalise_numbers(Json& value) {
    if (value.is_structured()) return std::ranges::count_if(value, normalise_numbers) == std::ssize(value);
    if (!value.is_number_float()) return true;
    const double number = value;
    if (std::abs(number) >= 0x1p53) return false;
    if (number == std::floor(number)) value = static_cast<std::int64_t>(number);
    return true;
}

}  // namespace

std::optional<Json> parse_unfenced(std::string_view text) {
    constexpr std::string_view fence = "```";
    text = trim(text);
    if (text.size() >= 2 * fence.size() && text.starts_with(fence) && text.ends_with(fence)) {
        text = text.substr(fence.size(), text.size() - 2 * fence.size());
        if (lower_case(text.substr(0, 4)) == "json") text.remove_prefix(4);
    }
    return try_parse_json(text);
}

const Json* find_pointer(const Json& value, const std::string& pointer) try {
    return &value.at(Json::json_pointer(pointer));
} catch (const Json::exception&) {
    return nullptr;
}

std::optional<std::string> canonical_json(std::string_view text) {
    std::optional<Json> value = parse_unfenced(text);
    if (!value || !normalise_numbers(*value)) return std::nullopt;
    return dump(*value);
}

std::string canonical_tool_calls(const std::string& calls) {
    std::optional<Json> list = try_parse_json(calls);
    if (!list) return calls;
    for (Json& call : *list) {
        if (auto arguments = canonical_json(as_text(member(call, "arguments")));
            arguments && call.is_object())
            call["arguments"] = *arguments;
    }
    return dump(*list);
}

std::string actions_in(const std::string& calls) {
    const std::optional<Json> list = try_parse_json(calls);
    if (!list) return calls.empty() ? "" : dump(Json(calls)) + "\n";
    std::string lines;
    for (const Json& call : *list) {
        const std::string arguments = as_text(member(call, "arguments"));
        const std::optional<std::string> parsed = canonical_json(trim(arguments).empty() ? "{}" : arguments);
        lines += printable(as_text(member(call, "name")), 1000) + "(" +
                 parsed.value_or(dump(Json(arguments))) + ")\n";
    }
    return lines;
}

AnswerExtractor::AnswerExtractor(const std::string& rule) {
    if (rule.starts_with('/')) {
        try {
            pointer_ = Json::json_pointer(rule).to_string();
        } catch (const Json::exception&) {
            throw std::invalid_argument("in a JSON Pointer, ~ must be followed by 0 or 1");
        }
    } else if (!rule.empty()) {
        pattern_.emplace(rule);
    }
}

std::optional<std::string> AnswerExtractor::operator()(std::string_view text) const {
    if (pattern_) {
        const auto matches = pattern_->find_all(text);
        if (!matches || matches->empty()) return std::nullopt;
        // A pattern such as (.*) also matches the nothing that follows its real match.
        const auto last = std::find_if(matches->rbegin(), matches->rend() - 1,
                                       [](const Regex::Match& match) { return !match.whole.empty(); });
        const std::optional<std::string_view> found =
            pattern_->has_groups() ? last->first_group : last->whole;
        return found ? std::optional<std::string>(trim(*found)) : std::nullopt;
    }
    if (pointer_.empty()) return std::string(trim(text));
    std::optional<Json> value = parse_unfenced(text);
    if (value) normalise_numbers(*value);
    const Json* found = value ? find_pointer(*value, pointer_) : nullptr;
    return found == nullptr ? std::nullopt : std::optional<std::string>(trim(as_text(*found)));
}

const std::string& scored_text(const std::string& text, const std::string& tool_calls) {
    return !tool_calls.empty() && trim(text).empty() ? tool_calls : text;
}

}  // namespace isoprobe
