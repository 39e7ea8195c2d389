#include "engine/runner/jinja/expression.h"

#include <algorithm>

#include "engine/runner/jinja/builtins.h"

namespace isoprobe::runner::jinja {
namespace {

thread_local int nesting_depth = 0;

Expression constant(Value value) {
    return [value = std::move(value)](Scope&) { return value; };
}

/// A chain such as `a + b + c` is evaluated by a loop, so that its length costs no stack.
using Step = std::function<Value(const Value&, Scope&)>;

Expression chain(Expression first, std::vector<Step> steps) {
    if (steps.empty()) return first;
    return [first = std::move(first), steps = std::move(steps)](Scope& scope) {
        const Nesting nesting;
        WorkLimit::spend(20 * steps.size());
        Value value = first(scope);
        for (const Step& step : steps) value = step(value, scope);
        return value;
    };
}

struct Call {
    std::vector<std::pair<std::string, Expression>> arguments;  // a positional one has no name

    Arguments evaluate(Scope& scope) const {
        Arguments given;
        for (const auto& [name, argument] : arguments) {
            const Value value = argument(scope);
            if (name.empty()) {
                given.positional.push_back(value);
            } else if (name == "**") {
                for (const Value& key : value.items()) given.named.emplace_back(key, value.at(key));
            } else {
                given.named.emplace_back(text_of(name), value);
            }
        }
        return given;
    }
};

/// After the opening bracket.
Call parse_arguments(Lexer& lexer, std::string_view closing) {
    Call call;
    while (!lexer.accept(closing)) {
        std::string name = lexer.peek(1).spelling == "=" ? lexer.word() : "";
        if (!name.empty()) lexer.take();
        if (name.empty() && lexer.accept("**")) name = "**";
        call.arguments.emplace_back(name, parse_expression(lexer));
        if (closing == "}" && lexer.accept(":")) continue;
        if (!lexer.accept(",") && lexer.peek().spelling != closing) lexer.fail();
    }
    return call;
}

Expression parse_collection(Lexer& lexer, const std::string& closing) {
    Call items;
    if (closing == ")" && lexer.peek().spelling != ")") {
        Expression first = parse_expression(lexer);
        if (lexer.accept(")")) return first;
        lexer.expect(",");
        items.arguments.emplace_back("", std::move(first));
    }
    std::ranges::move(parse_arguments(lexer, closing).arguments, std::back_inserter(items.arguments));
    return [items = std::move(items), is_dict = closing == "}"](Scope& scope) -> Value {
        const List flat = items.evaluate(scope).positional;
        if (!is_dict) return flat;
        Dict dict;
        for (std::size_t at = 0; at + 1 < flat.size(); at += 2) dict.emplace_back(flat[at], flat[at + 1]);
        return dict;
    };
}

Expression parse_primary(Lexer& lexer) {
    for (const std::string brackets : {"()", "[]", "{}"}) {
        if (lexer.accept(brackets.substr(0, 1))) return parse_collection(lexer, brackets.substr(1));
    }
    if (lexer.peek().kind == Lexer::Kind::Constant) {
        Value value = lexer.take().value;
        while (lexer.peek().kind == Lexer::Kind::Constant) value = value.text() + lexer.take().value.text();
        return constant(value);
    }
    std::string name = lexer.word();
    if (name == "true" || name == "True" || name == "false" || name == "False")
        return constant(name.ends_with("rue"));
    if (name == "none" || name == "None") return constant(Value::None());
    return [name = std::move(name)](Scope& scope) { return scope.lookup(name); };
}

Step parse_subscript(Lexer& lexer) {
    std::vector<Expression> parts;
    do {
        const bool is_left_out = lexer.peek().spelling == ":" || lexer.peek().spelling == "]";
        parts.push_back(is_left_out ? constant({}) : parse_expression(lexer));
    } while (lexer.accept(":"));
    lexer.expect("]");
    if (parts.size() == 1)
        return [key = parts[0]](const Value& subject, Scope& scope) { return subject.at(key(scope)); };
    parts.resize(3, constant({}));
    return [parts](const Value& subject, Scope& scope) {
        return slice_of(subject, parts[0](scope), parts[1](scope), parts[2](scope));
    };
}

Step parse_attribute(Lexer& lexer) {
    const Lexer::Lexeme& next = lexer.peek();
    const Value key = next.kind == Lexer::Kind::Constant ? lexer.take().value : text_of(lexer.word());
    return [key, name = next.spelling](const Value& subject, Scope&) {
        const Value method = method_of(subject, name);
        return method.is_defined() ? method : subject.at(key);
    };
}

Step parse_call(Lexer& lexer) {
    return [call = parse_arguments(lexer, ")")](const Value& subject, Scope& scope) {
        if (subject.get<Function>() == nullptr)
            throw TemplateError("it calls a function that is not supported");
        return (*subject.get<Function>())(call.evaluate(scope));
    };
}

Expression parse_postfix(Lexer& lexer) {
    Expression subject = parse_primary(lexer);
    std::vector<Step> steps;
    for (;;) {
        if (lexer.accept(".")) {
            steps.push_back(parse_attribute(lexer));
        } else if (lexer.accept("[")) {
            steps.push_back(parse_subscript(lexer));
        } else if (lexer.accept("(")) {
            steps.push_back(parse_call(lexer));
        } else {
            return chain(std::move(subject), std::move(steps));
        }
    }
}

Step parse_filter(Lexer& lexer) {
    const std::string name = lexer.word();
    return
        [name, call = lexer.accept("(") ? parse_arguments(lexer, ")") : Call()](
            const Value& subject, Scope& scope) { return apply_filter(name, subject, call.evaluate(scope)); };
}

Step parse_test(Lexer& lexer) {
    const bool is_negated = lexer.accept("not");
    const std::string name = lexer.word();
    const Lexer::Lexeme& next = lexer.peek();
    const bool continues =
        next.spelling == "else" || next.spelling == "or" || next.spelling == "and" || next.spelling == "if";
    Call call;
    if (lexer.accept("(")) {
        call = parse_arguments(lexer, ")");
    } else if (next.kind == Lexer::Kind::Constant || next.spelling == "[" ||
               (next.kind == Lexer::Kind::Word && !continues)) {
        call.arguments.emplace_back("", parse_postfix(lexer));
    }
    return [=](const Value& subject, Scope& scope) {
        return apply_test(name, subject, call.evaluate(scope)) != is_negated;
    };
}

Expression parse_unary(Lexer& lexer) {
    std::vector<Step> steps;
    if (lexer.accept("-"))
        steps.emplace_back(
            [](const Value& value, Scope&) { return apply_operator("-", std::int64_t{0}, value); });
    Expression subject = parse_postfix(lexer);
    while (lexer.peek().spelling == "|" || lexer.peek().spelling == "is")
        steps.push_back(lexer.take().spelling == "|" ? parse_filter(lexer) : parse_test(lexer));
    return chain(std::move(subject), std::move(steps));
}

Step binary_step(const std::string& name, Expression right) {
    return [name, right = std::move(right)](const Value& left, Scope& scope) {
        if (name != "and" && name != "or") return apply_operator(name, left, right(scope));
        return left.is_true() == (name == "or") ? left : right(scope);
    };
}

Expression parse_binary(Lexer& lexer, std::size_t level) {
    static const std::vector<std::vector<std::string>> loosest_first{
        {"or"},     {"and"}, {"==", "!=", "<", ">", "<=", ">=", "in", "not"},
        {"+", "-"}, {"~"},   {"*", "/", "//", "%"}};
    constexpr std::size_t comparisons = 2;
    if (level == loosest_first.size()) return parse_unary(lexer);
    const Nesting nesting;
    if (level == comparisons && lexer.accept("not"))
        return chain(parse_binary(lexer, level),
                     {[](const Value& value, Scope&) { return !value.is_true(); }});
    Expression first = parse_binary(lexer, level + 1);
    std::vector<Step> steps;
    Expression last;
    while (std::ranges::count(loosest_first[level], lexer.peek().spelling) > 0) {
        std::string name = lexer.take().spelling;
        if (name == "not") {
            lexer.expect("in");
            name = "not in";
        }
        Expression right = parse_binary(lexer, level + 1);
        // As in Python, a < b < c means a < b and b < c.
        steps.push_back(level == comparisons && last
                            ? binary_step("and", chain(last, {binary_step(name, right)}))
                            : binary_step(name, right));
        last = std::move(right);
    }
    return chain(std::move(first), std::move(steps));
}

}  // namespace

std::shared_ptr<Scope> Scope::inner() {
    auto made = std::make_shared<Scope>();
    made->outer = shared_from_this();
    return made;
}

Value Scope::lookup(const std::string& name) const {
    if (const auto found = variables.find(name); found != variables.end()) return found->second;
    return outer ? outer->lookup(name) : Value();
}

Nesting::Nesting() {
    if (nesting_depth == 400) throw TemplateError("it is nested too deeply");
    ++nesting_depth;
}

Nesting::~Nesting() {
    --nesting_depth;
}

Expression parse_disjunction(Lexer& lexer) {
    return parse_binary(lexer, 0);
}

Expression parse_expression(Lexer& lexer) {
    const Nesting nesting;
    Expression usual = parse_disjunction(lexer);
    if (!lexer.accept("if")) return usual;
    Expression condition = parse_disjunction(lexer);
    Expression other = lexer.accept("else") ? parse_expression(lexer) : constant({});
    return [usual = std::move(usual), condition = std::move(condition), other = std::move(other)](
               Scope& scope) { return condition(scope).is_true() ? usual(scope) : other(scope); };
}

Expression parse_filters(Lexer& lexer, Expression subject) {
    std::vector<Step> steps{parse_filter(lexer)};
    while (lexer.accept("|")) steps.push_back(parse_filter(lexer));
    return chain(std::move(subject), std::move(steps));
}

}  // namespace isoprobe::runner::jinja
