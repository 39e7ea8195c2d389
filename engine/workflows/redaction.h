// Findings without the texts that they came from. The metrics and causes stay as they are.
#pragma once

#include "engine/analysis/changes/comparison.h"
#include "engine/analysis/redacted.h"

namespace isoprobe {

enum class Texts { Shown, Hidden };

/// The run with a placeholder for each prompt, expected answer, error message and imported value, and for
/// each case name that is more than an id. Equal texts get equal placeholders, but only within this process.
/// Its replies stay, for the analysis to compare.
Run without_prompts(Run run);
/// Does the same for the variants of an analysis of such a run, and drops their tokens and forks.
void hide_replies(Analysis& analysis);
void hide_prompts(std::vector<Change>& changes);

}  // namespace isoprobe
