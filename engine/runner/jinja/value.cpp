#include "engine/runner/jinja/value.h"

#include <utf8proc.h>

#include <algorithm>

#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe::runner::jinja {
namespace {

/// A namespace counts as this deep, and may hold nothing as deep. So no value can hold itself.
constexpr int namespace_depth = 150;
constexpr int most_depth = 200;

thread_local std::size_t work_left = SIZE_MAX;

/// Keeps the order of keys, as Python does.
class JsonReader : public nlohmann::json_sax<Json> {
public:
    bool null() override { return add(Value::None()); }
    bool boolean(bool truth) override { return add(truth); }
    bool number_integer(number_integer_t number) override { return add(number); }
    bool number_unsigned(number_unsigned_t number) override {
        return number > INT64_MAX ? add(static_cast<double>(number)) : add(static_cast<std::int64_t>(number));
    }
    bool number_float(number_float_t number, const string_t& /*text*/) override { return add(number); }
    bool string(string_t& text) override { return add(text_of(text, from_request)); }
    bool key(string_t& text) override { return string(text); }
    bool binary(binary_t& /*bytes*/) override { return false; }
    bool start_object(std::size_t size) override { return start_array(size); }
    bool start_array(std::size_t /*size*/) override {
        open.emplace_back();
        return open.size() <= most_json_depth + 1;
    }
    bool end_array() override { return add(close()); }
    bool end_object() override {
        const List flat = close();
        Dict dict;
        for (std::size_t at = 0; at < flat.size(); at += 2) dict.emplace_back(flat[at], flat[at + 1]);
        return add(std::move(dict));
    }
    bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                     const Json::exception& /*error*/) override {
        return false;
    }

    std::vector<List> open{1};

private:
    bool add(Value value) {
        open.back().push_back(std::move(value));
        return true;
    }
    List close() {
        List last = std::move(open.back());
        open.pop_back();
        return last;
    }
};

}  // namespace

int TextTraits::compare(const char32_t* a, const char32_t* b, std::size_t count) {
    const auto [ours, theirs] = std::mismatch(a, a + count, b, eq);
    return ours == a + count ? 0 : (lt(*ours, *theirs) ? -1 : 1);
}

const char32_t* TextTraits::find(const char32_t* text, std::size_t count, const char32_t& wanted) {
    const char32_t* found = std::find_if(text, text + count, [&](char32_t each) { return eq(each, wanted); });
    return found == text + count ? nullptr : found;
}

Text text_of(std::string_view utf8, char32_t mark) {
    const std::string valid = repair_utf8(utf8);
    Text text;
    utf8proc_int32_t character = 0;
    for (std::string_view rest = valid; !rest.empty(); text += static_cast<char32_t>(character) | mark)
        rest.remove_prefix(utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(rest.data()),
                                            std::ssize(rest), &character));
    return text;
}

std::string utf8_of(const Text& text) {
    std::string utf8;
    for (const char32_t character : text) {
        std::array<std::uint8_t, 4> bytes{};
        utf8.append(bytes.begin(),
                    bytes.begin() + utf8proc_encode_char(static_cast<std::int32_t>(character & ~from_request),
                                                         bytes.data()));
    }
    return utf8;
}

bool is_space(char32_t character) {
    constexpr std::u32string_view spaces =
        U" \t\n\v\f\r\x1c\x1d\x1e\x1f\u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008"
        U"\u2009\u200a\u2028\u2029\u202f\u205f\u3000";
    return spaces.find(character & ~from_request) != std::u32string_view::npos;
}

WorkLimit::WorkLimit() {
    work_left = 200'000'000;
}

void WorkLimit::spend(std::size_t units) {
    if (units > work_left) throw TemplateError("it takes too long");
    work_left -= units;
}

Value::Value(Text text) {
    WorkLimit::spend(text.size());
    held_ = std::make_shared<Text>(std::move(text));
}

Value::Value(List list) {
    for (const Value& item : list) enclose(item);
    held_ = std::make_shared<List>(std::move(list));
}

Value::Value(Dict dict) {
    for (const auto& [key, value] : dict) {
        enclose(key);
        enclose(value);
    }
    held_ = std::make_shared<Dict>(std::move(dict));
}

void Value::enclose(const Value& inner) {
    WorkLimit::spend(8);
    depth_ = std::max(depth_, inner.depth_ + 1);
    if (depth_ > most_depth) throw TemplateError("a value is nested too deeply");
}

Value Value::make_namespace(const Dict& dict) {
    Value made{Dict()};
    made.is_namespace_ = true;
    made.depth_ = namespace_depth;
    for (const auto& [key, value] : dict) made.assign(key, value);
    return made;
}

Value Value::from_json(std::string_view json) {
    JsonReader reader;
    return Json::sax_parse(json, &reader) ? reader.open[0][0] : Value();
}

bool Value::is_true() const {
    if (is_absent()) return false;
    if (is_number()) return number() != 0;
    return is_namespace_ || get<Function>() != nullptr || length() > 0;
}

std::int64_t Value::whole() const {
    if (!is_whole()) throw TemplateError("a whole number is needed");
    return get<bool>() != nullptr ? std::int64_t{*get<bool>()} : *get<std::int64_t>();
}

double Value::number() const {
    if (!is_number()) throw TemplateError("a number is needed");
    return is_whole() ? static_cast<double>(whole()) : *get<double>();
}

const Text& Value::text() const {
    if (get<Text>() == nullptr) throw TemplateError("a text is needed");
    return *get<Text>();
}

List Value::items() const {
    WorkLimit::spend(8 * length());
    if (const List* list = get<List>()) return *list;
    List found(length());
    for (std::size_t at = 0; at < found.size(); ++at)
        found[at] = get<Dict>() != nullptr ? (*get<Dict>())[at].first : Text(1, text()[at]);
    return found;
}

std::int64_t Value::length() const {
    if (const List* list = get<List>()) return std::ssize(*list);
    if (const Dict* dict = get<Dict>()) return std::ssize(*dict);
    if (get<Text>() == nullptr && is_defined()) throw TemplateError("a list or a text is needed");
    return is_defined() ? std::ssize(text()) : 0;
}

Value Value::at(const Value& key) const {
    if (!is_defined()) throw TemplateError("a part of an undefined value is asked for");
    if (const Dict* dict = get<Dict>()) {
        const auto found = std::ranges::find(*dict, key, &Dict::value_type::first);
        return found == dict->end() ? Value() : found->second;
    }
    if (!key.is_whole() || (get<List>() == nullptr && get<Text>() == nullptr)) return {};
    const std::int64_t place = key.whole() < 0 ? key.whole() + length() : key.whole();
    if (place < 0 || place >= length()) return {};
    return get<List>() != nullptr ? (*get<List>())[place] : Text(1, text()[place]);
}

bool Value::contains(const Value& part) const {
    if (get<Text>() == nullptr) return std::ranges::count(items(), part) > 0;
    WorkLimit::spend(text().size());
    return text().find(part.text()) != Text::npos;
}

void Value::assign(const Value& key, const Value& value) const {
    if (!is_namespace_ || value.depth_ >= namespace_depth)
        throw TemplateError("only a namespace can be changed, and it cannot hold another");
    Dict& dict = *std::get<std::shared_ptr<Dict>>(held_);
    std::erase_if(dict, [&](const auto& entry) { return entry.first == key; });
    dict.emplace_back(key, value);
}

bool Value::operator==(const Value& other) const {
    WorkLimit::spend(1);
    if (is_number() && other.is_number()) return number() == other.number();
    if (held_.index() != other.held_.index()) return false;
    if (get<Text>() != nullptr) return text() == other.text();
    if (get<List>() != nullptr) return *get<List>() == *other.get<List>();
    if (get<Dict>() == nullptr) return get<Function>() == other.get<Function>();
    return length() == other.length() && std::ranges::all_of(*get<Dict>(), [&](const auto& entry) {
               return other.at(entry.first) == entry.second;
           });
}

bool Value::operator<(const Value& other) const {
    return get<Text>() != nullptr ? text().compare(other.text()) < 0 : number() < other.number();
}

Value Arguments::operator()(std::size_t place, const char* name, const Value& otherwise) const {
    if (place < positional.size()) return positional[place];
    const auto found = std::ranges::find(named, Value(name), &Dict::value_type::first);
    return found == named.end() ? otherwise : found->second;
}

}  // namespace isoprobe::runner::jinja
