#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/suite/suite.h"

namespace isoprobe {

inline constexpr std::uint64_t usual_seed = 1;

/// Command-line values that replace the file's, in every eval.
struct SuiteOverrides {
    std::optional<std::string>
        dataset;  ///< runs only the evals that use it; a lone eval takes it instead of its own
    std::optional<int> rollouts;
    std::optional<double> pass_rate;
    std::optional<double> agreement;
    std::optional<double> threshold;
    std::optional<int> limit;  ///< of cases in each eval, drawn by `seed`
    std::uint64_t seed = usual_seed;
    bool takes_blank_gates = false;  ///< for whoever is about to fill them in
};

inline constexpr int most_rollouts = 10'000;

/// Reads a suite file, and the datasets, tools and schemas that it names, whose paths go to `named_files`.
/// Throws InputError.
Suite load_suite(const std::string& path, const SuiteOverrides& overrides = {},
                 std::vector<std::string>* named_files = nullptr);

}  // namespace isoprobe
