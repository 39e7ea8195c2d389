// From what a run recorded, and what a diagnosis tried, to named causes and their shares. Only an experiment
// makes one "shown".
#pragma once

#include "engine/analysis/causes/reply_signs.h"

namespace isoprobe {

/// Fills in `causes`, each route's `attribution`, `backends` and `splits`, and a diagnosis's `experiments`
/// and `traces`.
void find_causes(const UsualReplies& usual, EvalResult& result);

// Its steps, in order. The most direct evidence takes its replies first.

/// By the signs in a route's replies, and the attributes that split them.
void explain_by_records(const CaseTexts& texts, const RouteResult& route, Shares& shares);
/// By the fault that an audit has named.
void explain_by_audit(const RouteResult& route, Shares& shares);
/// The same, for a route that varies too much to differ steadily. It follows `explain_differences`.
void explain_excess_by_audit(const RouteResult& route, Shares& shares);
/// Why a route's replies are not those of its baseline.
void explain_changes(const RouteResult& route, Shares& shares);
/// Why routes differ from each other.
void explain_differences(Shares& shares);
/// By its experiments and its sampling, and else by admitting that the cause is not known.
void explain_the_rest(const RouteResult& route, Shares& shares);

/// The number of the cause for an audit's fault on `route`, if the audit also vouches for `other`. Two routes
/// with the same fault differ for another reason.
std::optional<int> audited_difference(const Shares& shares, int route, int other);

/// Null outside a diagnosis.
const Experiment* experiment_on(const EvalResult& result, int route, CauseKind cause);
/// Null unless it showed the cause.
const Experiment* shown_on(const EvalResult& result, int route, CauseKind cause);

}  // namespace isoprobe
