// A run in memory: what the analysis needs of a run file, compact enough for millions of replies.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <functional>
#include <span>
#include "engine/providers/reply.h"
#include "engine/scoring/reply_comparer.h"
#include "engine/store/audit_record.h"
#include "engine/store/records.h"
#include "engine/store/run_design.h"
#include "engine/store/sequential_finding.h"
#include "engine/suite/suite.h"

namespace isoprobe {

/// Each distinct value is held once and known by its index. Index 0 is the empty value.
using ValueId = std::int32_t;

/// How one (route, case, rollout) ended, which is by its last attempt.
struct Outcome {
    std::int16_t attempts = 0;  ///< 0 if it was never sent
    Status status = Status::Error;
    bool replayed = false;  ///< it repeats an earlier reply's id, so it is no draw of its own
    ValueId text = 0;       ///< 0 if only a score was recorded; an empty reply has a value of its own
    ValueId tool_calls = 0;
    ValueId finish_reason = 0;
    ValueId error = 0;
    ValueId logprobs = 0;
    ValueId served = 0;
    ValueId attributes = 0;
    std::int32_t reasoning = 0;  ///< equal for equal reasoning, whose text is not loaded; 0 for none
    std::int32_t prompt_tokens = -1;
    std::int32_t cached_tokens = -1;
    std::int32_t episode = 0;    ///< its place in `Run::episodes`; 0 for a single reply
    std::uint64_t reply_id = 0;  ///< a hash of it; 0 if there is none
    std::int64_t started_us = 0;
    std::int64_t duration_us = 0;
    double score = -1;  ///< negative if it has none

    bool ok() const { return status == Status::Ok && !replayed; }
    bool has_output() const { return ok() && text != 0; }
    bool has_score() const { return ok() && score >= 0; }
};

/// One call of an episode to the model.
struct Turn {
    /// Digests, which are equal where two requests or two replies are the same, also in other runs.
    std::uint64_t request = 0, reply = 0;
    std::uint64_t conversation = 0;  ///< equal for the calls that begin with the same messages
    int call = 0;                    ///< its number in the run file
    bool is_parallel = false;  ///< its conversation ran beside another, so its place is a matter of timing
    ValueId sampling = 0;      ///< the numbers that were sent, as "seed=7 temperature=0"
    Outcome outcome;
};

struct Episode {
    std::int64_t observation = 0;
    std::vector<Turn> turns;  ///< in an order that all episodes of the case share, as far as they are alike
};

/// The outcomes of one eval on one route.
struct Grid {
    int cases = 0;
    int rollouts = 0;
    std::vector<Outcome> cells;
    int throttled = 0;  ///< attempts that got a 429

    std::size_t index(int case_index, int rollout) const {
        return static_cast<std::size_t>(case_index) * rollouts + rollout;
    }
    std::span<const Outcome> of_case(int case_index) const {
        return std::span(cells).subspan(index(case_index, 0), rollouts);
    }
    const Outcome& at(int case_index, int rollout) const { return cells[index(case_index, rollout)]; }
    /// Keeps the outcomes that it has.
    void widen(int more_rollouts);
};

/// One request of an experiment.
struct Trial {
    int case_index = 0;
    Outcome outcome;
};
/// By arm, then round.
using Trials = std::map<std::string, std::map<int, Trial>>;

/// A record of an import that lies outside its grid, since its prompt is too rare or too common.
struct SetAsideRecord {
    std::int64_t started_us = 0;
    double score = -1;  ///< negative if it has none
    int prompt = 0;     ///< equal for the records of one case, but no place in the eval
    ValueId served = 0;
    Status status = Status::Ok;
};

struct RouteStatus {
    bool skipped = false;            ///< a fallback that the run did not probe
    std::string stopped;             ///< why it was given up, if it was
    std::vector<std::string> notes;  ///< such as a parameter that its protocol lacks
    std::set<int> concurrencies;     ///< empty unless its sessions or shards had different ones
    std::vector<SetAsideRecord> set_aside;
};

/// What a merged run has in it that one unbroken run would not.
struct Merging {
    int sessions = 1;
    std::int64_t shard_pause_us = 0;  ///< the longest time between shards in which none ran
};

inline constexpr std::size_t redacted_hash_digits = 12;

/// What a redacted copy keeps of a reply beside the hash of its bytes: placeholders for its other forms.
struct RedactedForms {
    std::string json;
    std::optional<std::string> answer;
};

/// What a redacted copy keeps of one route's agreement in one eval, since that rests on the texts.
struct KeptAgreement {
    std::vector<int>
        groups;  ///< each reply's variant within its case, or -1; empty unless replies are grouped
    std::string marks;
    int baseline_result = -1;  ///< a CheckResult; negative for none
};

enum class RunState { Unfinished, Finished, Cancelled };

struct Run {
    std::string path;
    std::string id;
    std::int64_t created_us = 0;
    RunState state = RunState::Unfinished;
    std::string cancelled_by;  ///< the cap that ended it, if one did
    RunDesign design;
    std::string git_commit;
    std::shared_ptr<const Suite> suite;
    Declaration declared;
    std::vector<BaselineFinding> baseline;
    std::vector<SequentialFinding> sequential;
    bool scored_again = false;  ///< by `isoprobe score`
    std::vector<std::string> scoring_faults;
    std::vector<std::vector<std::vector<double>>> judge_verdicts;  ///< by eval, then distinct output
    MeaningVerdicts meanings;
    std::shared_ptr<const Audit> audit;  ///< null unless it was audited
    std::vector<RouteStatus> route_statuses;
    std::vector<std::vector<Grid>> grids;     ///< by eval, then route
    std::vector<std::vector<Trials>> trials;  ///< the same
    std::vector<std::string> texts{1};
    std::vector<Attributes> attributes{1};
    std::vector<std::vector<TokenLogprobs>> logprobs{1};
    std::vector<Episode> episodes{1};
    bool shows_requests = true;  ///< those of its episodes may be looked up in its file
    Merging merging;
    /// Only in a redacted copy, where each text is a placeholder. By eval, text and tool calls.
    std::optional<std::map<std::array<int, 3>, RedactedForms>> redacted;
    std::map<std::array<int, 2>, KeptAgreement> kept_agreement;  ///< the same; by eval and route
    std::map<ValueId, std::string> redacted_actions;             ///< the same; by tool calls

    std::span<const Turn> turns_of(const Outcome& outcome) const { return episodes[outcome.episode].turns; }
    std::vector<int> skipped_routes() const;
};

inline constexpr double most_requests_held = 100e6;
/// Throws InputError if a run of this suite would be too large to analyse.
void require_holdable(const Suite& suite);
/// Throws InputError for a diagnosis, a sequential run or a sampled import. `consequence` is a clause, as "it
/// cannot be merged".
void require_representative(const Run& run, const std::string& consequence);
/// Throws InputError for one of several shards.
void require_whole(const Run& run);
/// The same replies, with the evals as `change` leaves them. It must not change what they ask.
Run with_evals(Run run, const std::function<void(Eval&)>& change);
/// A run of the suite before any reply.
Run blank_run(Suite suite);

}  // namespace isoprobe
