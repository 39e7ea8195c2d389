#pragma once

#include <optional>

#include "engine/runner/models/entailment_model.h"
#include "engine/runner/text/aligned_parts.h"

namespace isoprobe::runner {

/// A sentence of each text that the other contradicts, or nothing if the texts agree.
std::optional<TextPair> find_contradiction(EntailmentModel& model, const TextPair& texts);

}  // namespace isoprobe::runner
