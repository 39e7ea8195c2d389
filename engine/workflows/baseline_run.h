#pragma once

#include "engine/analysis/changes/history.h"
#include "engine/workflows/opened_run.h"

namespace isoprobe {

/// An earlier run, matched to a later one. Every index that it takes is the later run's.
class Baseline {
public:
    /// `Live` leaves out the tests, which a run under way cannot answer yet. Throws InputError.
    Baseline(OpenedRun earlier, const Run& later, Texts texts, Depth depth);

    const OpenedRun& opened() const { return earlier_; }
    const Analysis& analysis() const { return *earlier_.analysis; }
    const Comparison& comparison() const { return comparison_; }

    // Each is null where the earlier run has no such thing.
    const EvalResult* eval(int eval) const;
    const RouteResult* route(int eval, int route) const;
    const CaseResult* of_case(int eval, int case_index) const;
    const EvalComparison* compared(int eval) const;
    const RouteComparison* compared(int eval, int route) const;

    /// Whether the two runs mean the same by "the same".
    bool compares_alike(int eval) const { return matches_[eval].compares_alike; }
    /// How often the earlier run gave this output to the case; nothing if that cannot be told.
    std::optional<int> times_seen(int eval, int case_index, const Variant& variant) const;
    /// The later run's replies to the case with an output that the earlier one never gave.
    int new_replies(const EvalResult& later, int case_index) const;
    /// How the case's pass rate moved, over the routes that scored it in both runs.
    Metric shift(const EvalResult& later, int case_index) const;

private:
    struct Matches {
        int eval = -1;
        bool compares_alike = false;
        std::vector<int> columns, cases;  // -1 for none
    };

    OpenedRun earlier_;
    Comparison comparison_;
    std::vector<Matches> matches_;
};

/// The run and its baseline, for a history. With hidden texts they are not what their files hold, so none.
std::vector<KnownRun> known_runs(const OpenedRun& run, Texts texts);

/// Throws InputError for a pair whose comparison would mislead.
void require_fit_baseline(const Run& earlier, const Run& later);

}  // namespace isoprobe
