// Jinja's filters and tests, with the `tojson` of transformers.
#include <algorithm>
#include <map>

#include "engine/base/text.h"
#include "engine/runner/jinja/builtins.h"
#include "engine/runner/jinja/printing.h"

namespace isoprobe::runner::jinja {
namespace {

using Filter = Value (*)(const Value&, const Arguments&);

Value call_method(const Value& subject, const std::string& name, const Arguments& arguments) {
    const Value method = method_of(subject, name);
    if (!method.is_defined()) throw TemplateError("this value has no " + name);
    return (*method.get<Function>())(arguments);
}

Value attribute_of(Value item, const Value& path) {
    if (path.get<Text>() == nullptr) return path.is_absent() ? item : item.at(path);
    for (const Value& step : call_method(path, "split", {{"."}, {}}).items()) item = item.at(step);
    return item;
}

Arguments without_first(Arguments arguments, std::size_t count) {
    List& given = arguments.positional;
    given.erase(given.begin(), given.begin() + static_cast<std::ptrdiff_t>(std::min(count, given.size())));
    return arguments;
}

Value to_json(const Value& subject, const Arguments& arguments) {
    const Value indent = arguments(1, "indent"), separators = arguments(2, "separators");
    JsonStyle style{std::nullopt, indent.is_absent() ? U", " : U",", U": ",
                    arguments(3, "sort_keys").is_true(), arguments(0, "ensure_ascii").is_true()};
    if (!indent.is_absent()) style.indent = indent.whole();
    if (!separators.is_absent())
        std::tie(style.comma, style.colon) =
            std::pair(separators.items().at(0).text(), separators.items().at(1).text());
    return as_json(subject, style);
}

Value with_default(const Value& subject, const Arguments& arguments) {
    const bool is_kept = arguments(1, "boolean").is_true() ? subject.is_true() : subject.is_defined();
    return is_kept ? subject : arguments(0, "default_value", "");
}

Value joined_items(const Value& subject, const Arguments& arguments) {
    List texts = subject.items();
    for (Value& item : texts) item = printed(attribute_of(item, arguments(1, "attribute")));
    return call_method(arguments(0, "d", ""), "join", {{texts}, {}});
}

Value mapped(const Value& subject, const Arguments& arguments) {
    List items = subject.is_true() ? subject.items() : List();
    for (Value& item : items) {
        item = arguments.positional.empty()
                   ? attribute_of(item, arguments(0, "attribute"))
                   : apply_filter(utf8_of(arguments(0).text()), item, without_first(arguments, 1));
        if (!item.is_defined()) item = arguments(SIZE_MAX, "default");
    }
    return items;
}

template <bool Keeps, bool ByAttribute>
Value selected(const Value& subject, const Arguments& arguments) {
    const Arguments test = without_first(arguments, ByAttribute ? 1 : 0);
    List items = subject.is_true() ? subject.items() : List();
    std::erase_if(items, [&](const Value& item) {
        const Value tested = ByAttribute ? attribute_of(item, arguments(0)) : item;
        return Keeps != (test.positional.empty()
                             ? tested.is_true()
                             : apply_test(utf8_of(test(0).text()), tested, without_first(test, 1)));
    });
    return items;
}

Value without_case(const Value& value) {
    return value.get<Text>() != nullptr ? call_method(value, "lower", {}) : value;
}

Value sorted(const Value& subject, const Arguments& arguments) {
    List items = subject.items();
    const auto key_of = [&](const Value& item) {
        const Value key = attribute_of(item, arguments(2, "attribute"));
        return arguments(1, "case_sensitive").is_true() ? key : without_case(key);
    };
    const bool falls = arguments(0, "reverse").is_true();
    std::ranges::stable_sort(items, [&](const Value& a, const Value& b) {
        return falls ? key_of(b) < key_of(a) : key_of(a) < key_of(b);
    });
    return items;
}

Value sorted_entries(const Value& subject, const Arguments& arguments) {
    const std::int64_t part = arguments(1, "by") == "value" ? 1 : 0;
    return sorted(call_method(subject, "items", {}),
                  {{arguments(2, "reverse"), arguments(0, "case_sensitive"), part}, {}});
}

Value distinct_items(const Value& subject, const Arguments& /*arguments*/) {
    List kept, seen;
    for (const Value& item : subject.items()) {
        if (std::ranges::count(seen, without_case(item)) == 0) kept.push_back(item);
        seen.push_back(without_case(item));
    }
    return kept;
}

Value as_whole(const Value& subject, const Arguments& arguments) {
    const std::optional<double> number =
        subject.is_number() ? subject.number() : parse_number(trim(utf8_of(printed(subject))));
    return number && std::abs(*number) < 0x1p53 ? static_cast<std::int64_t>(*number)
                                                : arguments(0, "default", std::int64_t{0});
}

Value indented(const Value& subject, const Arguments& arguments) {
    const Value width = arguments(0, "width", std::int64_t{4});
    const Text margin = width.is_whole() ? apply_operator("*", " ", width).text() : width.text();
    List lines = call_method(subject, "split", {{"\n"}, {}}).items();
    for (std::size_t at = 0; at < lines.size(); ++at) {
        if (at == 0 ? arguments(1, "first").is_true()
                    : lines[at].is_true() || arguments(2, "blank").is_true())
            lines[at] = margin + lines[at].text();
    }
    return call_method("\n", "join", {{lines}, {}});
}

/// Those that take no argument.
std::optional<Value> apply_plain_filter(const std::string& name, const Value& subject) {
    if (name == "length" || name == "count") return subject.length();
    if (name == "string" || name == "safe") return printed(subject);
    if (name == "float")
        return subject.is_number() ? subject.number()
                                   : parse_number(trim(utf8_of(printed(subject)))).value_or(0);
    if (name == "list") return subject.items();
    if (name == "items") return subject.is_defined() ? call_method(subject, name, {}) : List();
    if (name == "reverse") return slice_of(subject, {}, {}, std::int64_t{-1});
    if (name == "first" || name == "last")
        return Value(subject.items()).at(std::int64_t{name == "first" ? 0 : -1});
    if (name == "min" || name == "max") return sorted(subject, {}).at(std::int64_t{name == "min" ? 0 : -1});
    return std::nullopt;
}

}  // namespace

Value apply_filter(const std::string& name, const Value& subject, const Arguments& arguments) {
    static const std::map<std::string, Filter> filters{{"tojson", to_json},
                                                       {"default", with_default},
                                                       {"d", with_default},
                                                       {"join", joined_items},
                                                       {"map", mapped},
                                                       {"select", selected<true, false>},
                                                       {"reject", selected<false, false>},
                                                       {"selectattr", selected<true, true>},
                                                       {"rejectattr", selected<false, true>},
                                                       {"sort", sorted},
                                                       {"dictsort", sorted_entries},
                                                       {"unique", distinct_items},
                                                       {"int", as_whole},
                                                       {"indent", indented}};
    if (filters.contains(name)) return filters.at(name)(subject, arguments);
    if (std::optional<Value> result = apply_plain_filter(name, subject)) return std::move(*result);
    for (const char* of_texts : {"trim", "upper", "lower", "title", "capitalize", "replace"}) {
        if (name == of_texts)
            return call_method(printed(subject), name == "trim" ? "strip" : name, arguments);
    }
    throw TemplateError("the filter " + in_quotes(name) + " is not supported");
}

bool apply_test(const std::string& name, const Value& subject, const Arguments& arguments) {
    static const std::map<std::string, std::string> comparisons{
        {"equalto", "=="}, {"eq", "=="}, {"==", "=="}, {"ne", "!="}, {"!=", "!="},
        {"in", "in"},      {"lt", "<"},  {"gt", ">"},  {"le", "<="}, {"ge", ">="}};
    if (comparisons.contains(name))
        return apply_operator(comparisons.at(name), subject, arguments(0)).is_true();
    if (name == "odd" || name == "even") return (subject.whole() % 2 == 0) == (name == "even");
    const bool is_boolean = subject.get<bool>() != nullptr, is_callable = subject.get<Function>() != nullptr;
    const bool is_sequence = !subject.is_number() && !is_callable && subject.get<Value::None>() == nullptr;
    const std::initializer_list<std::pair<std::string_view, bool>> kinds{
        {"defined", subject.is_defined()},
        {"undefined", !subject.is_defined()},
        {"none", subject.get<Value::None>() != nullptr},
        {"string", subject.get<Text>() != nullptr},
        {"mapping", subject.get<Dict>() != nullptr},
        {"number", subject.is_number()},
        {"integer", subject.get<std::int64_t>() != nullptr},
        {"float", subject.get<double>() != nullptr},
        {"boolean", is_boolean},
        {"true", is_boolean && subject.is_true()},
        {"false", is_boolean && !subject.is_true()},
        {"iterable", is_sequence},
        {"sequence", is_sequence},
        {"callable", is_callable}};
    for (const auto& [kind, holds] : kinds) {
        if (kind == name) return holds;
    }
    throw TemplateError("the test " + in_quotes(name) + " is not supported");
}

}  // namespace isoprobe::runner::jinja
