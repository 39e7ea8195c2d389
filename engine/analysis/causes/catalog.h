// All that is known about each cause: its names, its sign, its experiment and its remedy.
#pragma once

#include <span>

#include "engine/analysis/causes/experiments.h"
#include "engine/analysis/causes/remedies.h"
#include "engine/analysis/causes/reply_signs.h"

namespace isoprobe {

struct CauseSpec {
    CauseKind kind;
    const char* name;  ///< as reports and receipts spell it
    const char* title;
    std::string (*remedy)(const Advisor&);
    /// Null where the sign is a recorded attribute, which names the cause that it suggests.
    SignFinder sign = nullptr;
    /// Null where it has none that is made on one route by comparing outputs.
    Experiment (*experiment)(const TrialSetting&) = nullptr;
    bool lies_in_serving = false;
};

std::span<const CauseSpec> all_causes();
const CauseSpec& spec_of(CauseKind kind);

}  // namespace isoprobe
