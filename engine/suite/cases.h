#pragma once

#include <vector>

#include "engine/base/error.h"
#include "engine/suite/dataset.h"
#include "engine/suite/suite.h"

namespace isoprobe {

/// Where the suite says what, so that an error can point there.
struct EvalSource {
    Location eval;
    Location expected;
    std::vector<Location> prompt;  ///< one for each message
};

/// Fills the eval's prompt from each row. Without a prompt, a row brings its own in `messages`, `input`
/// or `prompt`. A case is named by its `id`, or else by its number from 1.
std::vector<Case> make_cases(const Eval& eval, const Dataset& dataset, const EvalSource& source);

}  // namespace isoprobe
