#pragma once

#include "engine/analysis/variance/usual_replies.h"

namespace isoprobe {

/// For an eval whose replies often differ in ways that look harmless. `result` has its rates of agreement.
Proposal propose_settings(const UsualReplies& usual, const EvalResult& result);

}  // namespace isoprobe
