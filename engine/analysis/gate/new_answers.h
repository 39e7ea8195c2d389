// Answers that a baseline never had. A wrong answer can take the place of harmless noise and leave the
// agreement as it was, so these are counted on their own.
#pragma once

#include "engine/analysis/gate/rate.h"
#include "engine/analysis/variance/usual_replies.h"

namespace isoprobe {

/// Adds the aspect's other values to a baseline that has its usual ones, and marks those seen only once.
void record_seen_values(const UsualReplies& usual, const std::string& aspect_name, EvalBaseline& baseline);

/// By route: whether the baseline had each reply's value for its case.
std::vector<Marks> seen_marks(const UsualReplies& usual, const std::string& aspect_name);

}  // namespace isoprobe
