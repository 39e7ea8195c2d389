// Why outputs differ: the part of an analysis that names causes and holds their evidence.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/statistics/estimates.h"
#include "engine/providers/reply.h"

namespace isoprobe {

/// One distinct output of a case, at the eval's level.
struct Variant {
    std::string compared;  ///< the form that the level compares
    std::string text;      ///< of the first reply that had it, with any tool calls
    std::vector<TokenLogprobs> tokens;
    std::vector<int> counts;  ///< in the order of `EvalResult::routes`
    int total = 0;
    int scored = 0;
    int passes = 0;
    std::optional<std::array<std::string, 2>>
        conflict;  ///< a sentence of the commonest variant, and one of this
    int form = 0;  ///< its number among the eval's replies
};

/// Two replies to one case that a finding sets against each other.
struct Fork {
    int case_index = 0;                  ///< negative for the prompt that a diagnosis brings itself
    std::array<std::string, 2> sources;  ///< a route or an arm for each
    std::array<Variant, 2> variants;
    std::optional<int> turn;  ///< of two episodes, from 0
    /// What the variants hold at that turn. `Endings` means that at least one episode had no more turns.
    enum class Of { Replies, Requests, Endings } of = Of::Replies;
};

/// The first turn at which some episodes of a case differ. Their answers count as one more turn.
struct FirstFork {
    int turn = 0;
    bool is_models = false;  ///< equal requests got different replies; else only the app's side differed
};

/// What the episodes of one route, or of all together, show.
struct EpisodeSummary {
    Metric turns;  ///< the mean of an episode
    int cases_compared = 0;
    std::vector<int> first_fork;  ///< cases, by the turn of that
    int model_forks = 0, app_forks = 0;
    Metric median_fork;
    std::vector<double> still_identical;  ///< after each turn, the share of a case's pairs of episodes
    std::map<std::string, int> failures;  ///< of the app, by finish reason
    std::string failure_example;          ///< the whole error of one
    int without_turns = 0;
};

/// Each has a row in causes/catalog.cpp. Among causes with equal shares, the earlier is listed first.
enum class CauseKind {
    ResponseCache,
    ModelVersion,
    Precision,
    CutPrompt,
    PromptTemplate,
    HiddenRouting,
    ContentFilter,
    Sampling,
    PromptCache,
    BatchLoad,
    Rng,
    RequestParameters,
    LaunchFlags,
    CutReply,
    CrossedReplies,
    FixedReply,
    RecordedAttribute,
    Backend,
    Grader,
    FormatOnly,
    AppFailure,
    AppInput,
    NotObservable
};

/// The replies under one condition, and how many of them changed.
struct Arm {
    std::string name;
    int total = 0;
    int changed = 0;
};

struct Evidence {
    std::string counted;  ///< what an arm's `changed` counts
    std::vector<Arm> arms;
    Metric p;
    std::vector<int> cases;
    std::vector<std::string> attributes;  ///< that go with the outputs, and cannot be told apart
    std::optional<Fork> fork;
    bool may_be_the_app = false;  ///< of a change from the baseline that its episodes do not place
};

struct Cause {
    CauseKind kind;
    std::vector<int> routes;
    std::string evidence;
    std::string remedy;
    bool shown = false;  ///< by an experiment
    Evidence detail;
    /// What it tells apart: replies of one route, two routes, or a route and its baseline.
    enum class Scope { OneRoute, Routes, Baseline };
    Scope scope = Scope::OneRoute;
    double share = 0;             ///< the largest part of a route's replies that it accounts for
    Metric new_share;             ///< the same for what the baseline did not have
    std::string sole_difference;  ///< in words, if just one recorded setting or model differs

    bool concerns(int route) const { return std::find(routes.begin(), routes.end(), route) != routes.end(); }
};

/// The share of a route's replies that do not agree with the usual one, divided among the causes.
struct Attribution {
    struct Part {
        CauseKind cause;
        bool shown = false;
        double share = 0;
        Metric new_share;  ///< what the baseline did not have
    };
    Metric unusual;
    Metric baseline;          ///< the same share in the baseline
    std::vector<Part> parts;  ///< the largest first. They sum to `unusual`
};

/// A route's replies with one value of a reported attribute.
struct BackendResult {
    std::string attribute, value;
    int replies = 0;
    Metric pass_rate, agreement;
    std::optional<Interval> pass_interval, agreement_interval;  ///< 95%
    bool is_new = false;                                        ///< the baseline reported only other values
    /// By case and form, its replies that failed, or without right answers those that disagreed.
    std::map<std::pair<int, int>, int> misses;
};

/// A count of prompt tokens that prompts of many lengths all got.
struct PromptLimit {
    int tokens = 0;
    std::vector<int> cases;
};

/// What a diagnosis did about one cause on one route. No result rules a cause out.
struct Experiment {
    enum class Result { Shown, Associated, NotShown, NotTested };
    CauseKind cause;
    int route = 0;
    Result result = Result::NotTested;
    std::string summary;
    Evidence detail;
};

/// Recorded attributes that go with one route's outputs, more than chance allows, and with each other.
struct AttributeSplit {
    CauseKind suggests;  ///< NotObservable for time, which explains nothing
    std::string summary;
    Evidence detail;
    std::string lead;     ///< the attribute that accounts for the most
    Metric accounts_for;  ///< the share of the route's disagreement with itself
};

struct OperationDifference {
    int layer = 0;  ///< -1 before the first, and the number of layers after the last
    std::string operation;
    std::int64_t values = 0;
    std::int64_t differing = 0;
    std::int64_t ulps = 0;
    double largest = 0;
    double relative = 0;
};

/// One request of a local route, computed alone and in a batch.
struct KernelTrace {
    int route = 0;
    int case_index = 0;
    std::string failure;  ///< if set, there is nothing else
    int layers = 0;
    int neighbours = 0;
    std::int64_t operations_compared = 0;
    std::optional<OperationDifference> first;
    std::vector<OperationDifference> growth;  ///< one pass, up to its logits
    double largest_logit_move = 0;
    int flipped_tokens = 0;
};

/// The chance that two replies to a case differ, and how much of that is the routes' doing.
struct Disagreement {
    double across = 0;  ///< for replies of two routes
    double within = 0;  ///< for replies of one
    double between = 0;
    Metric between_share;
};

/// The share of pairs of replies to a case that are still identical after so many characters.
struct Survival {
    struct Point {
        int position = 0;
        double share = 0;
    };
    std::optional<int> route;  ///< empty for pairs from two routes
    std::vector<Point> points;
    std::optional<int> median;  ///< where half of the pairs have diverged, if they do
};

}  // namespace isoprobe
