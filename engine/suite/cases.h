#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/base/error.h"
#include "engine/scoring/answer.h"
#include "engine/suite/suite.h"

namespace isoprobe {

inline constexpr double most_case_bytes = 0x1p32;

/// Where the suite says what, so that an error can point there.
struct EvalSource {
    std::string dataset_path;
    std::string encoding;       ///< of the dataset; empty for UTF-8
    std::vector<Route> routes;  ///< those with `api: http` take columns too
    Location eval;
    Location expected;
    Location scorer;
    std::vector<Location> prompt;  ///< one for each message
    bool expected_is_set = false;  ///< even to null, which turns off the layouts' own columns
};

/// Reads the dataset and fills in `eval.cases`, and the scorer where the dataset's layout implies one.
/// Without a prompt, a row brings its own in `messages`, `input` or `prompt`. A case is named by its `id`,
/// or else by its number from 1. Returns each case's content: the cells that its prompt is made from.
std::vector<std::string> load_cases(Eval& eval, const EvalSource& source);

/// The part of an expected value that `rule` finds. Throws InputError if there is none.
std::string extract_expected(const AnswerExtractor& rule, const std::string& value, const Location& where);

/// Keeps `limit` cases, in their order. Each case's lot depends on its content alone, so adding, removing or
/// editing a row changes at most one, and editing the prompt changes none.
void limit_cases(Eval& eval, const std::vector<std::string>& contents, int limit, std::uint64_t seed);

}  // namespace isoprobe
