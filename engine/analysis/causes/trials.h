// One route's part in a diagnosis, as the judges of its experiments read it.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "engine/analysis/replies.h"

namespace isoprobe {

/// A route has several experiments, which together should be wrong less than once in a hundred.
inline constexpr double experiment_significance = 0.004;
inline constexpr const char* too_few_replies = "Most of its requests failed or were replayed.";
inline constexpr const char* too_noisy =
    "Replies without load hardly ever repeat, which would hide any such effect.";

/// What two replies must share to count as equal in an experiment.
enum class ComparisonLevel { Logprobs, Output, Opening };

class CaseTexts;

class RouteTrials {
public:
    RouteTrials(const Replies& replies, int route);

    const Replies& replies() const { return replies_; }
    int route() const { return route_; }
    const ExperimentSizes& sizes() const { return replies_.run().design.experiments->sizes[route_]; }
    const Route& spec() const { return replies_.suite().routes[route_]; }
    Sampling sampling() const;

    const std::map<int, Trial>& rounds(const std::string& arm) const;
    const Outcome* sent(const std::string& arm, int round) const;
    /// Null unless the model gave it: an error or a replay is no reply.
    const Outcome* reply(const std::string& arm, int round) const;
    int case_of(const std::string& arm, int round) const { return rounds(arm).at(round).case_index; }
    /// From now on, a reply that bears the id of an earlier one counts as a replay.
    void distrust_repeated_ids();
    /// From now on, another case's reply is no reply. One that leaks from the request before would pass for a
    /// cold cache, since only a prompt's first request follows another prompt.
    void distrust_crossed_replies(const CaseTexts& texts);

    /// Equal for equal replies.
    std::string key(const Outcome& reply, ComparisonLevel level) const;
    const std::vector<TokenLogprobs>& tokens(const Outcome& reply) const;
    /// Nothing if their outputs are equal.
    std::optional<Fork> fork(int case_index, std::array<std::string, 2> sources, const Outcome& first,
                             const Outcome& second) const;

    /// A test is made once, at its planned size. Empty if the arm has that; else why it does not.
    std::string shortfall(const std::string& arm, int planned) const;
    /// Empty unless the route turned this check's request down; else a sentence that says so.
    std::string refusal(const char* check, const std::string& parameter, const std::string& value) const;

private:
    const Replies& replies_;
    int route_;
    const Trials& trials_;
    std::unordered_map<std::uint64_t, std::int64_t> first_use_of_id_;
    std::unordered_set<const Outcome*> crossed_;
};

/// What changed in the rounds that speak for a cause.
struct Changes {
    int texts = 0;
    double largest_move = 0;

    /// Also notes the case and the first fork in `evidence`.
    void add(const RouteTrials& trials, int case_index, std::array<std::string, 2> sources,
             const Outcome& first, const Outcome& second, Evidence& evidence);
    /// Says what was compared, unless that was the output. It begins with a space.
    std::string sentence(ComparisonLevel level) const;
};

/// The rounds of a paired experiment that speak for its cause, and against.
struct SignCount {
    int planned = 0;
    int usable = 0;
    int wins = 0;
    int losses = 0;

    void add(bool treated, bool control);
    /// Sets the result and p, and ends the summary with it.
    void conclude(Experiment& experiment, double significance = experiment_significance) const;
};

}  // namespace isoprobe
