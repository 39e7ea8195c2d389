#pragma once

#include <map>

#include "engine/runner/jinja/lexer.h"

namespace isoprobe::runner::jinja {

struct Scope : std::enable_shared_from_this<Scope> {
    std::map<std::string, Value> variables;
    std::shared_ptr<Scope> outer;

    std::shared_ptr<Scope> inner();
    Value lookup(const std::string& name) const;
};

/// Held for each level of parsing or of rendering. It throws before the stack could overflow.
struct Nesting {
    Nesting();
    Nesting(const Nesting&) = delete;
    ~Nesting();
};

using Expression = std::function<Value(Scope&)>;

Expression parse_expression(Lexer& lexer);
/// It stops before an `if`, which in a loop's head is a filter.
Expression parse_disjunction(Lexer& lexer);
/// One or more filters, of which the first has no bar before it.
Expression parse_filters(Lexer& lexer, Expression subject);

}  // namespace isoprobe::runner::jinja
