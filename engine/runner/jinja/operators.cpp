#include <algorithm>
#include <cmath>

#include "engine/runner/jinja/builtins.h"
#include "engine/runner/jinja/printing.h"

namespace isoprobe::runner::jinja {
namespace {

Value arithmetic(const std::string& name, const Value& left, const Value& right) {
    const double a = left.number(), b = right.number();
    if (b == 0 && (name[0] == '/' || name == "%")) throw TemplateError("it divides by zero");
    if (name == "/") return a / b;
    double result = name == "+" ? a + b : a - b;
    if (name == "*") result = a * b;
    if (name == "//") result = std::floor(a / b);
    if (name == "%") result = a - b * std::floor(a / b);
    if (!(std::abs(result) < 0x1p53)) throw TemplateError("a number is too large");
    return left.is_whole() && right.is_whole() ? Value(static_cast<std::int64_t>(result)) : Value(result);
}

/// Nothing but undefined if the operator is no comparison.
Value comparison(const std::string& name, const Value& left, const Value& right) {
    if (name == "==" || name == "!=") return (left == right) == (name == "==");
    if (name == "<" || name == ">=") return (left < right) == (name == "<");
    if (name == ">" || name == "<=") return (right < left) == (name == ">");
    if (name == "in" || name == "not in") return right.contains(left) == (name == "in");
    return {};
}

}  // namespace

Value apply_operator(const std::string& name, const Value& left, const Value& right) {
    if (Value truth = comparison(name, left, right); truth.is_defined()) return truth;
    if (name == "~") return printed(left) + printed(right);
    if (name == "+" && left.get<Text>() != nullptr) return left.text() + right.text();
    if (name == "+" && left.get<List>() != nullptr && right.get<List>() != nullptr) {
        List both = left.items();
        std::ranges::copy(right.items(), std::back_inserter(both));
        return both;
    }
    if (name != "*" || left.get<Text>() == nullptr) return arithmetic(name, left, right);
    Text repeated;
    for (std::int64_t count = right.whole(); count > 0; --count) {
        WorkLimit::spend(left.text().size() + 8);
        repeated += left.text();
    }
    return repeated;
}

Value slice_of(const Value& whole, const Value& start, const Value& stop, const Value& step) {
    const std::int64_t size = whole.length();
    const std::int64_t stride = step.is_absent() ? 1 : std::clamp(step.whole(), -size - 1, size + 1);
    if (stride == 0 || !whole.is_defined()) throw TemplateError("this cannot be sliced");
    const std::int64_t lowest = stride > 0 ? 0 : -1;
    const auto place = [&](const Value& given, bool is_low) {
        if (given.is_absent()) return is_low ? lowest : size + lowest;
        return std::clamp(given.whole() < 0 ? given.whole() + size : given.whole(), lowest, size + lowest);
    };
    List items;
    Text text;
    for (std::int64_t at = place(start, stride > 0), end = place(stop, stride < 0); (end - at) * stride > 0;
         at += stride)
        whole.get<List>() != nullptr ? items.push_back(whole.at(at)) : text.push_back(whole.text()[at]);
    return whole.get<List>() != nullptr ? Value(items) : Value(text);
}

Value number_range(const Arguments& arguments) {
    const bool has_start = arguments.positional.size() > 1;
    const double stop = arguments(has_start ? 1 : 0).number(), step = arguments(2, "", 1.0).number();
    const double start = has_start ? arguments(0).number() : 0;
    const double count = std::ceil((stop - start) / step);
    if (!(count <= 100'000 && std::abs(start) + std::abs(stop) < 0x1p53))
        throw TemplateError("a range is too long");
    List numbers;
    for (int index = 0; index < count; ++index)
        numbers.emplace_back(static_cast<std::int64_t>(start + index * step));
    return numbers;
}

}  // namespace isoprobe::runner::jinja
