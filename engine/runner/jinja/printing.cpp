#include "engine/runner/jinja/printing.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>

namespace isoprobe::runner::jinja {
namespace {

Text printed_number(const Value& value) {
    if (value.is_whole()) return text_of(std::to_string(value.whole()));
    const std::string digits = fmt::format("{}", value.number());
    return text_of(digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits);
}

/// `escape` gives the spelling of any other character that needs one.
Text between_quotes(const Text& text, char32_t quote,
                    const std::function<std::string(std::uint32_t)>& escape) {
    Text quoted(1, quote);
    for (const char32_t marked : text) {
        const char32_t character = marked & ~from_request;
        const std::size_t common = std::u32string_view(U"\n\r\t\\").find(character);
        std::string spelling = common < 4 ? std::string{'\\', "nrt\\"[common]} : escape(character);
        if (character == quote) spelling = {'\\', static_cast<char>(quote)};
        quoted += spelling.empty() ? Text(1, marked) : text_of(spelling, marked & from_request);
    }
    return quoted + quote;
}

std::string python_escape(std::uint32_t code) {
    const char category = utf8proc_category_string(static_cast<std::int32_t>(code))[0];
    if (code == ' ' || (category != 'C' && category != 'Z')) return "";
    if (code < 0x100) return fmt::format("\\x{:02x}", code);
    return code < 0x10000 ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
}

std::string json_escape(bool is_ascii, std::uint32_t code) {
    if (code == '\b' || code == '\f') return code == '\b' ? "\\b" : "\\f";
    if (code >= ' ' && (!is_ascii || code < 0x7f)) return "";
    if (code < 0x10000) return fmt::format("\\u{:04x}", code);
    return fmt::format("\\u{:04x}\\u{:04x}", 0xd7c0 + (code >> 10U), 0xdc00 + (code & 0x3ffU));
}

Text represented(const Value& value) {
    if (value.get<Text>() == nullptr) return printed(value);
    const bool has_only_single = value.contains("'") && !value.contains("\"");
    return between_quotes(value.text(), has_only_single ? '"' : '\'', python_escape);
}

Text json_at(const Value& value, const JsonStyle& style, std::int64_t depth) {
    if (value.get<Text>() != nullptr)
        return between_quotes(value.text(), '"', std::bind_front(json_escape, style.is_ascii));
    if (value.get<bool>() != nullptr) return value.is_true() ? U"true" : U"false";
    if (value.get<Value::None>() != nullptr) return U"null";
    if (value.is_number()) return printed_number(value);
    if (!value.is_defined()) throw TemplateError("an undefined value has no JSON");
    const bool is_dict = value.get<Dict>() != nullptr;
    List items = value.items();
    if (is_dict && style.sorts_keys) std::ranges::sort(items, std::less<>());
    const auto new_line = [&](std::int64_t level) {
        return style.indent && !items.empty()
                   ? U"\n" + Text(std::clamp<std::int64_t>(*style.indent, 0, 64) * level, ' ')
                   : Text();
    };
    Text json;
    for (const Value& item : items) {
        json += (json.empty() ? Text() : style.comma) + new_line(depth + 1);
        json += is_dict ? json_at(printed(item), style, 0) + style.colon +
                              json_at(value.at(item), style, depth + 1)
                        : json_at(item, style, depth + 1);
    }
    WorkLimit::spend(json.size());
    json += new_line(depth);
    return is_dict ? U"{" + json + U"}" : U"[" + json + U"]";
}

}  // namespace

Text printed(const Value& value) {
    if (value.get<Text>() != nullptr) return value.text();
    if (value.is_absent()) return value.is_defined() ? U"None" : U"";
    if (value.get<bool>() != nullptr) return value.is_true() ? U"True" : U"False";
    if (value.is_number()) return printed_number(value);
    const bool is_dict = value.get<Dict>() != nullptr;
    Text text;
    for (const Value& item : value.items())
        text += (text.empty() ? U"" : U", ") + represented(item) +
                (is_dict ? U": " + represented(value.at(item)) : Text());
    WorkLimit::spend(text.size());
    return is_dict ? U"{" + text + U"}" : U"[" + text + U"]";
}

Text as_json(const Value& value, const JsonStyle& style) {
    return json_at(value, style, 0);
}

}  // namespace isoprobe::runner::jinja
