#pragma once

#include <optional>

#include "engine/store/diagnosis_design.h"
#include "engine/store/shard.h"

namespace isoprobe {

/// What kind of run this is, and so what may be concluded from it. Ask one of the questions below, and not
/// for the kind: a new kind then needs a line here, and no branch elsewhere.
struct RunDesign {
    enum class Kind {
        Fixed,       ///< every case, on every route, for a fixed number of rollouts
        Shard,       ///< one machine's share of such a run
        Import,      ///< replies that were recorded elsewhere
        Diagnosis,   ///< a few fragile cases, and experiments on them
        Sequential,  ///< each case for as long as it takes to tell a regression from the baseline
        Audit        ///< an audit's own questions, in place of the suite's cases
    };
    Kind kind = Kind::Fixed;
    std::optional<Shard> shard;
    std::optional<DiagnosisDesign> experiments;
    double pause_seconds = 0;  ///< of a sequential run
    bool is_sampled = false;   ///< an import whose grid holds only some of its records

    /// Its requests were not picked by their results, so its rates stand for the dataset.
    bool is_representative() const { return is_gated() && !is_sequential() && !is_audit(); }
    bool is_gated() const { return kind != Kind::Diagnosis; }
    /// It decides by its own test, and measures no rate.
    bool is_sequential() const { return kind == Kind::Sequential; }
    /// Its only checks are the verdicts of its audit.
    bool is_audit() const { return kind == Kind::Audit; }
    /// It is not one of several shards.
    bool is_whole() const { return !shard || shard->count == 1; }
    /// isoprobe planned and sent its requests, so it knows what they were, and which replies are missing.
    bool knows_requests() const { return kind != Kind::Import; }
    /// The guard could rely on it, if it is large enough.
    bool can_be_complete_test() const { return is_representative() && is_whole() && knows_requests(); }
    bool can_resume() const { return is_gated() && knows_requests() && !is_audit(); }
    /// False for a request that is another shard's to send, or that is sent only if it is needed.
    bool plans(const Eval& eval, int case_index, int rollout) const {
        return !is_sequential() && (!shard || shard->holds(eval, case_index, rollout));
    }
};

}  // namespace isoprobe
