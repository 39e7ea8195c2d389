// What to ask, and how the replies are scored, compared and gated.
#pragma once

#include <string_view>

#include <cstdint>
#include "engine/providers/route.h"

namespace isoprobe {

/// What "the same" means.
enum class Level { Bytes, ParsedJson, Answer, Actions, Meaning };
/// At these a reply has a form of its own, and two replies are the same if their forms are equal.
inline constexpr Level exact_levels[] = {Level::Bytes, Level::ParsedJson, Level::Answer};
std::string name_of(Level level);
std::optional<Level> level_named(std::string_view name);

struct Case {
    std::string name;
    std::vector<Message> messages;
    std::optional<std::string> expected;
    std::string row;  ///< the dataset's row, as a JSON object
    /// In a diagnosis, the request of an app that this case stands for. It is not stored with the case.
    std::optional<RawRequest> request;

    bool operator==(const Case&) const = default;
};

/// How an answer gets its score. Each type reads its own few options.
struct Scorer {
    /// Empty if the eval is not scored; "assertions" for promptfoo's, and "recorded" for imported scores.
    std::string type;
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

/// Without its secrets, so that a suite's scorer can be compared with a run's.
Scorer as_stored(Scorer scorer);

/// How a field of a JSON reply, and all that is in it, is compared.
struct FieldRule {
    std::string path;  ///< a JSON Pointer, with * for the items of a list
    bool ignored = false;
    bool by_meaning = false;
    double tolerance = 0;
    double relative_tolerance = 0;

    bool operator==(const FieldRule&) const = default;
};

/// Who says whether two texts contradict each other. With nothing set, it is the usual local model.
struct MeaningJudge {
    std::string model;
    std::vector<Route> judge;  ///< one, or none
    std::vector<std::string> command;

    bool is_local() const { return judge.empty() && command.empty(); }
    /// Changes where its verdicts could.
    std::string identity() const;
    bool operator==(const MeaningJudge&) const = default;
};

/// A program that is run once for each episode. Episodes that were imported have no command.
struct App {
    std::vector<std::string> command;
    int max_turns = 30;
    double timeout_seconds = 300;  ///< of the time in which it is not waiting for a route

    bool operator==(const App&) const = default;
};

/// The share of replies that are right, or that agree with their case's usual reply.
enum class RateKind { PassRate, Agreement };
/// Its key in a suite and in JSON.
std::string name_of(RateKind kind);

/// By route name, or "default".
using Gates = std::map<std::string, double>;
std::optional<double> gate_for(const Gates& gates, const std::string& route);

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
    Gates pass_rates;
    std::optional<double> case_floor;
    int pass_hat_k = 1;
    std::optional<double> pass_hat_gate;
    std::vector<Case> cases;
    int cases_left_out = 0;                   ///< of the dataset, by `limit`
    std::optional<std::uint64_t> limit_seed;  ///< if it is not the usual one
    Gates agreement_gates;
    std::vector<FieldRule> fields;
    MeaningJudge meaning;
    std::string group;          ///< a column by which results are divided
    std::string baseline_file;  ///< as the user named it; empty if the baseline is a run, or there is none
    std::string baseline;       ///< an encoded EvalBaseline; empty if there is none, or its file is missing
    std::optional<App> app;

    bool is_scored() const { return !scorer.type.empty(); }
    /// Whether a gate on a rate, or a baseline file, applies to the route.
    bool has_budget_for(const std::string& route) const;
    /// What charts show, and what `calibrate` gates.
    RateKind main_rate() const { return is_scored() ? RateKind::PassRate : RateKind::Agreement; }
    const Gates& gates(RateKind kind) const {
        return kind == RateKind::PassRate ? pass_rates : agreement_gates;
    }
    bool uses_meaning() const;
    /// Replies that differ at the exact level may still agree, so they are put in groups.
    bool groups_replies() const { return level == Level::Meaning || !fields.empty(); }
    Level exact_level() const { return level == Level::Meaning ? Level::Answer : level; }
    /// `Meaning` stands for the groups, also where it is `fields` that makes them.
    Level compared_level() const { return groups_replies() ? Level::Meaning : level; }
    /// Takes the other's level, fields and judge of meaning.
    void compare_as(const Eval& other);
    Sampling sampling_for(const Route& route) const { return sampling.with(route.sampling); }
    bool operator==(const Eval&) const = default;
};

/// Whether a reply would pass in one exactly when it passes in the other.
bool scores_alike(const Eval& a, const Eval& b);
/// Changes where two replies that agreed might not, or the reverse.
std::string comparison_digest(const Eval& eval);
/// The same for passing. Empty where the scores were given elsewhere, by rules that are not known.
std::string scoring_digest(const Eval& eval);

}  // namespace isoprobe
