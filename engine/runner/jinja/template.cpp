#include "engine/runner/jinja/template.h"

#include <algorithm>

#include "engine/runner/jinja/builtins.h"
#include "engine/runner/jinja/expression.h"
#include "engine/runner/jinja/printing.h"

namespace isoprobe::runner::jinja {
namespace {

enum class Flow { Next, Continue, Break };
using Statement = std::function<Flow(Scope&, Text&)>;
using Names = std::vector<std::string>;

/// Up to a tag that begins with one of `ends`, whose first word is then next. With none, it is to the end.
Statement parse_body(Lexer& lexer, const Names& ends);

Statement parse_block(Lexer& lexer, const std::string& end) {
    lexer.expect("%}");
    Statement body = parse_body(lexer, {end});
    lexer.take();
    return body;
}

Statement output_of(Expression expression) {
    return [expression = std::move(expression)](Scope& scope, Text& out) {
        const Text text = printed(expression(scope));
        WorkLimit::spend(4 * text.size());
        out += text;
        return Flow::Next;
    };
}

Value rendered(const Statement& body, Scope& scope) {
    Text text;
    body(scope, text);
    return text;
}

Names parse_targets(Lexer& lexer) {
    const bool is_bracketed = lexer.accept("(");
    Names names{lexer.word()};
    while (lexer.accept(",")) names.push_back(lexer.word());
    if (is_bracketed) lexer.expect(")");
    return names;
}

void bind_targets(const Names& names, const Value& value, Scope& scope) {
    const List parts = names.size() == 1 ? List{value} : value.items();
    if (parts.size() != names.size()) throw TemplateError("a value cannot be unpacked");
    for (std::size_t at = 0; at < names.size(); ++at) scope.variables[names[at]] = parts[at];
}

Statement parse_if(Lexer& lexer) {
    std::vector<std::pair<Expression, Statement>> branches;
    for (std::string word = "if"; word != "endif"; word = lexer.word()) {
        Expression condition =
            word == "else" ? Expression([](Scope&) { return true; }) : parse_expression(lexer);
        lexer.expect("%}");
        branches.emplace_back(std::move(condition), parse_body(lexer, {"elif", "else", "endif"}));
    }
    return [branches = std::move(branches)](Scope& scope, Text& out) {
        const auto taken =
            std::ranges::find_if(branches, [&](const auto& each) { return each.first(scope).is_true(); });
        return taken == branches.end() ? Flow::Next : taken->second(scope, out);
    };
}

struct Loop {
    Names targets;
    Expression items, condition;
    Statement body, otherwise;

    static Value state_at(const List& all, std::int64_t at) {
        const std::int64_t count = std::ssize(all);
        return Dict{{"index", at + 1},
                    {"index0", at},
                    {"first", at == 0},
                    {"last", at == count - 1},
                    {"length", count},
                    {"revindex", count - at},
                    {"revindex0", count - at - 1},
                    {"previtem", at > 0 ? all[at - 1] : Value()},
                    {"nextitem", at + 1 < count ? all[at + 1] : Value()}};
    }

    std::shared_ptr<Scope> scope_of(const Value& item, Scope& outer) const {
        std::shared_ptr<Scope> scope = outer.inner();
        bind_targets(targets, item, *scope);
        return scope;
    }

    Flow operator()(Scope& outer, Text& out) const {
        List all = items(outer).items();
        if (condition)
            std::erase_if(all,
                          [&](const Value& item) { return !condition(*scope_of(item, outer)).is_true(); });
        for (std::int64_t at = 0; at < std::ssize(all); ++at) {
            const std::shared_ptr<Scope> scope = scope_of(all[at], outer);
            scope->variables["loop"] = state_at(all, at);
            if (body(*scope, out) == Flow::Break) break;
        }
        return all.empty() && otherwise ? otherwise(*outer.inner(), out) : Flow::Next;
    }
};

Statement parse_for(Lexer& lexer) {
    Loop loop{parse_targets(lexer)};
    lexer.expect("in");
    loop.items = parse_disjunction(lexer);
    if (lexer.accept("if")) loop.condition = parse_expression(lexer);
    lexer.expect("%}");
    loop.body = parse_body(lexer, {"else", "endfor"});
    if (lexer.word() == "else") loop.otherwise = parse_block(lexer, "endfor");
    return loop;
}

/// The text of a block, after any filters in its opening tag.
Expression parse_captured(Lexer& lexer, bool has_filters, const std::string& end) {
    const auto body = std::make_shared<Statement>();
    Expression text = [body](Scope& scope) { return rendered(*body, *scope.inner()); };
    if (has_filters) text = parse_filters(lexer, text);
    *body = parse_block(lexer, end);
    return text;
}

Statement parse_set(Lexer& lexer) {
    const Names targets = parse_targets(lexer);
    const Value attribute = lexer.accept(".") ? text_of(lexer.word()) : Value();
    Expression value =
        lexer.accept("=") ? parse_expression(lexer) : parse_captured(lexer, lexer.accept("|"), "endset");
    return [targets, attribute, value = std::move(value)](Scope& scope, Text&) {
        attribute.is_defined() ? scope.lookup(targets[0]).assign(attribute, value(scope))
                               : bind_targets(targets, value(scope), scope);
        return Flow::Next;
    };
}

struct Macro {
    std::vector<std::pair<std::string, Expression>> parameters;  // each with its default, if it has one
    Statement body;

    Value call(const std::weak_ptr<Scope>& home, const Arguments& arguments) const {
        if (home.expired()) throw TemplateError("a macro is called outside its block");
        const std::shared_ptr<Scope> scope = home.lock()->inner();
        for (std::size_t place = 0; const auto& [name, usual] : parameters) {
            const Value given = arguments(place, name.c_str());
            const bool is_given = place++ < arguments.positional.size() || given.is_defined();
            scope->variables[name] = is_given || !usual ? given : usual(*scope);
        }
        return rendered(body, *scope);
    }
};

Statement parse_macro(Lexer& lexer) {
    const std::string name = lexer.word();
    const auto macro = std::make_shared<Macro>();
    for (lexer.expect("("); !lexer.accept(")"); lexer.accept(",")) {
        const std::string parameter = lexer.word();
        macro->parameters.emplace_back(parameter, lexer.accept("=") ? parse_expression(lexer) : Expression());
    }
    macro->body = parse_block(lexer, "endmacro");
    return [name, macro](Scope& scope, Text&) {
        scope.variables[name] = Function(std::bind_front(&Macro::call, macro, scope.weak_from_this()));
        return Flow::Next;
    };
}

/// From a tag's first word to before the last `%}`.
Statement parse_statement(Lexer& lexer) {
    if (lexer.accept("if")) return parse_if(lexer);
    if (lexer.accept("for")) return parse_for(lexer);
    if (lexer.accept("set")) return parse_set(lexer);
    if (lexer.accept("macro")) return parse_macro(lexer);
    if (lexer.accept("filter")) return output_of(parse_captured(lexer, true, "endfilter"));
    if (lexer.accept("generation")) return output_of(parse_captured(lexer, false, "endgeneration"));
    if (lexer.accept("break")) return [](Scope&, Text&) { return Flow::Break; };
    lexer.expect("continue");
    return [](Scope&, Text&) { return Flow::Continue; };
}

Statement in_sequence(std::vector<Statement> statements) {
    return [statements = std::move(statements)](Scope& scope, Text& out) {
        const Nesting nesting;
        WorkLimit::spend(20 * (statements.size() + 1));
        for (const Statement& statement : statements) {
            if (const Flow flow = statement(scope, out); flow != Flow::Next) return flow;
        }
        return Flow::Next;
    };
}

Statement parse_body(Lexer& lexer, const Names& ends) {
    const Nesting nesting;
    std::vector<Statement> statements;
    while (!ends.empty() || lexer.peek().kind != Lexer::Kind::End) {
        if (lexer.peek().kind == Lexer::Kind::Data) {
            statements.push_back(output_of([data = lexer.take().value](Scope&) { return data; }));
        } else if (lexer.accept("{{")) {
            statements.push_back(output_of(parse_expression(lexer)));
            lexer.expect("}}");
        } else {
            lexer.expect("{%");
            if (std::ranges::count(ends, lexer.peek().spelling) > 0) break;
            statements.push_back(parse_statement(lexer));
            lexer.expect("%}");
        }
    }
    return in_sequence(std::move(statements));
}

/// As Python's `dict` takes its arguments.
Dict entries_in(const Arguments& given) {
    if (given.positional.empty()) return given.named;
    if (given.positional[0].get<Dict>() == nullptr) throw TemplateError("a mapping is needed");
    Dict entries = *given.positional[0].get<Dict>();
    for (const auto& entry : given.named) {
        const auto same = std::ranges::find(entries, entry.first, &Dict::value_type::first);
        (same == entries.end() ? entries.emplace_back() : *same) = entry;
    }
    return entries;
}

}  // namespace

Template parse_template(std::string_view source) {
    const WorkLimit limit;
    Lexer lexer(source);
    return [body = parse_body(lexer, {})](const Variables& variables) {
        const auto scope = std::make_shared<Scope>();
        scope->variables = variables;
        scope->variables["range"] = Function(number_range);
        scope->variables["dict"] = Function([](const Arguments& given) { return entries_in(given); });
        scope->variables["namespace"] =
            Function([](const Arguments& given) { return Value::make_namespace(entries_in(given)); });
        Text out;
        body(*scope, out);
        return out;
    };
}

}  // namespace isoprobe::runner::jinja
