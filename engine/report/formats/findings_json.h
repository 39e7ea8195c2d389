#pragma once

#include "engine/analysis/variance/divergence.h"
#include "engine/base/json_fwd.h"

namespace isoprobe {

OrderedJson divergence_json(const Divergence& divergence);
OrderedJson splits_json(const RouteResult& route);
OrderedJson attribution_json(const Attribution& attribution);
OrderedJson backends_json(const RouteResult& route);
/// Adds `causes` and its evidence to an eval's report.
void add_findings_json(const Analysis& analysis, const EvalResult& result, OrderedJson& report);

}  // namespace isoprobe
