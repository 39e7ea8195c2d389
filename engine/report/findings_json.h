#pragma once

#include "engine/analysis/parting.h"
#include "engine/base/json_fwd.h"

namespace isoprobe {

OrderedJson parting_json(const Parting& parting);
OrderedJson splits_json(const RouteResult& route);
/// Adds `causes` and its evidence to an eval's report.
void add_findings_json(const Analysis& analysis, const EvalResult& result, OrderedJson& report);

}  // namespace isoprobe
