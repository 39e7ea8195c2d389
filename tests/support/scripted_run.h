#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/analysis.h"

namespace isoprobe::testing {

/// Builds a run in memory, reply by reply. Routes are "a", "b", ...; the right answer is "right".
class ScriptedRun {
public:
    ScriptedRun(int routes, int cases, int rollouts);

    Suite suite;
    Eval& eval() { return suite.evals[0]; }

    /// Nothing stands for a request that failed.
    using Script = std::function<std::optional<Reply>(int route, int case_index, int rollout)>;
    Run run(const Script& script) const;
    EvalResult result(const Script& script) const { return analyse(run(script)).evals[0]; }
};

Reply said(std::string text, Attributes served = {{"model", "m"}});

}  // namespace isoprobe::testing
