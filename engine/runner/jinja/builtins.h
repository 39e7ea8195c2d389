// The filters, tests, methods and operators that chat templates use. An unknown one is a TemplateError.
#pragma once

#include "engine/runner/jinja/value.h"

namespace isoprobe::runner::jinja {

Value apply_filter(const std::string& name, const Value& subject, const Arguments& arguments);
bool apply_test(const std::string& name, const Value& subject, const Arguments& arguments);
/// Bound to its subject. It is undefined if the subject has no such method.
Value method_of(const Value& subject, const std::string& name);
Value apply_operator(const std::string& name, const Value& left, const Value& right);
Value slice_of(const Value& whole, const Value& start, const Value& stop, const Value& step);
Value number_range(const Arguments& arguments);

}  // namespace isoprobe::runner::jinja
