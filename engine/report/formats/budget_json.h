// The parts of the JSON report that are about error rates and the sequential gate. Each is null where there
// is no such thing.
#pragma once

#include "engine/base/json_fwd.h"
#include "engine/workflows/gate_choice.h"

namespace isoprobe {

OrderedJson sequential_json(const Suite& suite, const EvalResult& result);
OrderedJson false_alarm_parts_json(const std::optional<FalseAlarms>& false_alarms);
OrderedJson gate_choice_json(const std::optional<GateChoice>& choice);

}  // namespace isoprobe
