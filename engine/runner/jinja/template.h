// The part of Jinja that chat templates use. What it lacks is an error, and is never skipped.
#pragma once

#include <map>

#include "engine/runner/jinja/value.h"

namespace isoprobe::runner::jinja {

using Variables = std::map<std::string, Value>;
using Template = std::function<Text(const Variables&)>;

/// Throws TemplateError, as does the result. That may be called from several threads.
Template parse_template(std::string_view source);

}  // namespace isoprobe::runner::jinja
