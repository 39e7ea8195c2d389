// Python's methods of strings and dictionaries.
#include <utf8proc.h>

#include <algorithm>
#include <map>
#include <utility>

#include "engine/runner/jinja/builtins.h"
#include "engine/runner/jinja/printing.h"

namespace isoprobe::runner::jinja {
namespace {

using Method = Value (*)(const Value&, const Arguments&);

template <bool Left, bool Right>
Value stripped(const Value& subject, const Arguments& arguments) {
    const Value unwanted = arguments(0, "chars");
    const auto goes = [&](char32_t each) {
        return unwanted.is_absent() ? is_space(each) : unwanted.text().find(each) != Text::npos;
    };
    auto first = subject.text().begin(), end = subject.text().end();
    while (Left && first != end && goes(*first)) ++first;
    while (Right && first != end && goes(end[-1])) --end;
    return Text(first, end);
}

Value split_at_spaces(const Text& text, std::int64_t splits) {
    List parts;
    for (auto first = text.begin(), end = first;
         (first = std::find_if_not(end, text.end(), is_space)) != text.end(); --splits) {
        end = splits == 0 ? text.end() : std::find_if(first, text.end(), is_space);
        parts.emplace_back(Text(first, end));
    }
    return parts;
}

Value split_text(const Value& subject, const Arguments& arguments) {
    const Text& text = subject.text();
    const Value separator = arguments(0, "sep");
    std::int64_t splits = std::max<std::int64_t>(-1, arguments(1, "maxsplit", std::int64_t{-1}).whole());
    if (separator.is_absent()) return split_at_spaces(text, splits);
    if (separator.text().empty()) throw TemplateError("a separator is empty");
    List parts;
    for (std::size_t first = 0, end = 0; end != Text::npos; first = end + separator.text().size(), --splits) {
        end = splits == 0 ? Text::npos : text.find(separator.text(), first);
        parts.emplace_back(text.substr(first, end - first));
    }
    return parts;
}

Value joined(const Value& separator, const Arguments& arguments) {
    Text text;
    for (bool is_first = true; const Value& item : arguments(0).items()) {
        WorkLimit::spend(separator.text().size() + item.text().size());
        text += std::exchange(is_first, false) ? item.text() : separator.text() + item.text();
    }
    return text;
}

Value replaced(const Value& subject, const Arguments& arguments) {
    return joined(arguments(1),
                  {{split_text(subject, {{arguments(0), arguments(2, "count", std::int64_t{-1})}, {}})}, {}});
}

template <bool AtStart>
Value has_end(const Value& subject, const Arguments& arguments) {
    const List ends = arguments(0).get<List>() != nullptr ? arguments(0).items() : List{arguments(0)};
    return std::ranges::any_of(ends, [&](const Value& end) {
        return AtStart ? subject.text().starts_with(end.text()) : subject.text().ends_with(end.text());
    });
}

enum class Capitals { None, First, OfWords, All };

template <Capitals Which>
Value recased(const Value& subject, const Arguments& /*arguments*/) {
    Text text = subject.text();
    bool is_capital = Which != Capitals::None;
    for (char32_t& marked : text) {
        const auto character = static_cast<std::int32_t>(marked & ~from_request);
        marked = (is_capital ? utf8proc_toupper(character) : utf8proc_tolower(character)) |
                 (marked & from_request);
        is_capital = Which == Capitals::All ||
                     (Which == Capitals::OfWords && utf8proc_category_string(character)[0] != 'L');
    }
    return text;
}

Value place_of(const Value& subject, const Arguments& arguments) {
    return static_cast<std::int64_t>(
        subject.text().find(arguments(0).text(), arguments(1, "", std::int64_t{0}).whole()));
}

Value formatted(const Value& subject, const Arguments& arguments) {
    Text text;
    for (std::size_t place = 0; const Value& part : split_text(subject, {{"{}"}, {}}).items()) {
        if (part.contains("{") || place > arguments.positional.size())
            throw TemplateError("format takes only a {} for each argument");
        text += (place == 0 ? Text() : printed(arguments(place - 1))) + part.text();
        ++place;
    }
    return text;
}

template <bool WithKeys>
Value entries(const Value& subject, const Arguments& /*arguments*/) {
    List list;
    for (const auto& [key, value] : *subject.get<Dict>()) list.push_back(WithKeys ? List{key, value} : value);
    return list;
}

Value keys_of(const Value& subject, const Arguments& /*arguments*/) {
    return subject.items();
}

Value entry_or(const Value& subject, const Arguments& arguments) {
    const Value found = subject.at(arguments(0));
    return found.is_defined() ? found : arguments(1, "", Value::None());
}

}  // namespace

Value method_of(const Value& subject, const std::string& name) {
    static const std::map<std::string, Method> of_texts{{"strip", stripped<true, true>},
                                                        {"lstrip", stripped<true, false>},
                                                        {"rstrip", stripped<false, true>},
                                                        {"split", split_text},
                                                        {"join", joined},
                                                        {"replace", replaced},
                                                        {"startswith", has_end<true>},
                                                        {"endswith", has_end<false>},
                                                        {"lower", recased<Capitals::None>},
                                                        {"capitalize", recased<Capitals::First>},
                                                        {"title", recased<Capitals::OfWords>},
                                                        {"upper", recased<Capitals::All>},
                                                        {"find", place_of},
                                                        {"format", formatted}};
    static const std::map<std::string, Method> of_dicts{
        {"items", entries<true>}, {"values", entries<false>}, {"keys", keys_of}, {"get", entry_or}};
    const auto& methods = subject.get<Text>() != nullptr ? of_texts : of_dicts;
    if ((subject.get<Text>() == nullptr && subject.get<Dict>() == nullptr) || !methods.contains(name))
        return {};
    return Function(std::bind_front(methods.at(name), subject));
}

}  // namespace isoprobe::runner::jinja
