// What to ask, and how the replies are scored, compared and gated.
#pragma once

#include <string_view>

#include "engine/providers/route.h"

namespace isoprobe {

/// What "the same" means.
enum class Level { Bytes, ParsedJson, Answer };
inline constexpr Level all_levels[] = {Level::Bytes, Level::ParsedJson, Level::Answer};
std::string name_of(Level level);
std::optional<Level> level_named(std::string_view name);

struct Case {
    std::string name;
    std::vector<Message> messages;
    std::optional<std::string> expected;
    std::string row;  ///< the dataset's row, as a JSON object

    bool operator==(const Case&) const = default;
};

/// How an answer gets its score. Each type reads its own few options.
struct Scorer {
    std::string type;  ///< empty if the eval is not scored; "assertions" for promptfoo's, "recorded" for
                       ///< imported scores
    bool negated = false;
    bool ignore_case = false;
    bool any_expected = false;         ///< each expected value is a JSON list of alternatives
    std::optional<std::string> value;  ///< a template that stands for the expected column
    std::string field;
    double tolerance = 0;
    double relative_tolerance = 0;
    std::string schema;
    std::vector<std::string> command;
    std::vector<Route> judge;  ///< one, or none
    std::string rubric;
    int repeats = 3;

    bool operator==(const Scorer&) const = default;
};

struct Eval {
    std::string name;
    std::string dataset;
    std::vector<Message> prompt;  ///< with its {{variables}}; empty if the dataset holds whole prompts
    Sampling sampling;
    Level level = Level::Bytes;
    std::string expected_column;
    std::string extract;
    std::string extract_expected;
    Scorer scorer;
    int rollouts = 10;
    double threshold = 0.8;
    std::map<std::string, double> pass_rates;  ///< by route name, or "default"
    std::optional<double> case_floor;
    int pass_hat_k = 1;
    std::optional<double> pass_hat_gate;
    std::vector<Case> cases;
    int cases_left_out = 0;  ///< of the dataset, by --limit

    bool is_scored() const { return !scorer.type.empty(); }
    std::optional<double> gate_for(const Route& route) const;
    Sampling sampling_for(const Route& route) const { return sampling.with(route.sampling); }
    bool operator==(const Eval&) const = default;
};

/// Whether a reply would pass in one exactly when it passes in the other.
bool scores_alike(const Eval& a, const Eval& b);

}  // namespace isoprobe
