// A suite with every default filled in and its datasets read: all that a run needs, and what a run file
// keeps.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/message.h"

namespace isoprobe {

/// What "the same" means.
enum class Level { Bytes, ParsedJson, Answer };
inline constexpr Level all_levels[] = {Level::Bytes, Level::ParsedJson, Level::Answer};
std::string name_of(Level level);
std::optional<Level> level_named(std::string_view name);

/// Request parameters by name, each value as JSON text. "null" takes out one that an outer level set.
struct Sampling {
    std::map<std::string, std::string> values;

    /// These parameters with `overrides` on top, less the null ones.
    Sampling with(const Sampling& overrides) const;
    std::optional<double> number(const std::string& name) const;
    bool operator==(const Sampling&) const = default;
};

/// For a million tokens, in any one currency.
struct Price {
    double input = 0;
    double output = 0;
    std::optional<double> cached_input;

    /// `cached` is the part of `prompt` that came from a prompt cache.
    double of(double prompt, double cached, double completion) const;
    bool operator==(const Price&) const = default;
};

/// A server that is started for the run and stopped after it.
struct Launch {
    std::vector<std::string> command;
    std::map<std::string, std::string> env;
    std::string health;  ///< the path that gives 200 once it is ready; empty for its engine's usual one
    double timeout_seconds = 900;

    bool operator==(const Launch&) const = default;
};

struct Route {
    std::string name;
    std::string region;  ///< as asked for; the region that served is a fact of each reply
    std::string api = "openai";
    std::string url;
    std::string model;
    std::string key_env;
    int concurrency = 4;
    double timeout_seconds = 600;
    bool fallback = false;
    std::optional<double> share;
    Sampling sampling;
    std::map<std::string, std::string>
        local;  ///< isoprobe-serve's flags, without dashes; empty for a remote route

    bool stream = false;
    std::map<std::string, std::string> headers;
    std::map<std::string, std::string> header_env;  ///< secret headers, and the variables that hold them
    std::string body;                               ///< a JSON object that is merged into each request
    std::vector<std::string> key_command;           ///< prints a token
    std::string api_version;
    std::string aws_profile;
    std::string proxy;
    std::string ca_file;
    bool allow_http = false;
    std::optional<double> requests_per_minute;
    std::optional<double> tokens_per_minute;
    std::optional<Price> price;
    std::optional<Launch> launch;

    bool operator==(const Route&) const = default;
};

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

struct Determinism {
    bool required = false;
    Level level = Level::Bytes;
    double max_age_seconds = 24 * 3600;
    int min_cases = 30;
    int min_rollouts = 5;

    bool operator==(const Determinism&) const = default;
};

struct Suite {
    std::string function;
    std::string version;
    std::string description;
    std::vector<Route> routes;
    std::vector<Eval> evals;
    Determinism determinism;
    std::vector<std::string> evals_left_out;  ///< of the file, by --dataset

    bool operator==(const Suite&) const = default;
};

}  // namespace isoprobe
