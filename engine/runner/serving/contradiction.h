#pragma once

#include <optional>

#include "engine/runner/models/entailment_model.h"
#include "engine/runner/text/aligned_parts.h"

namespace isoprobe::runner {

/// A sentence of each text that the other contradicts, or nothing if the texts agree.
std::optional<TextPair> find_contradiction(EntailmentModel& model, const TextPair& texts);

/// The model knows no other language, and finds no contradiction in one. A text of a few plain words counts
/// as English.
bool looks_english(const EntailmentModel& model, const std::string& text);

}  // namespace isoprobe::runner
