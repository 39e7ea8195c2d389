#pragma once

#include "engine/analysis/analysis.h"
#include "engine/base/json_fwd.h"

namespace isoprobe {

/// Null for single replies.
OrderedJson episodes_json(const std::optional<EpisodeSummary>& summary);
/// The same for all routes together, with each case that forks.
OrderedJson episodes_json(const Eval& eval, const EvalResult& result);

}  // namespace isoprobe
