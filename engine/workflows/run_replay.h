// Recomputes the replies of a run's local routes on this machine's CPU.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/analysis.h"
#include "engine/probe/progress.h"

namespace isoprobe {

struct ReplayOptions {
    std::vector<std::string> routes;  ///< empty for all that isoprobe-serve answered
    std::string model;                ///< where the weights are here, if not where the run had them
};

/// One distinct reply that is not as recomputed, or could not be recomputed.
struct ReplayFinding {
    bool differs = false;
    std::string eval;
    std::string case_name;
    int rollout = 0;  ///< of its first copy
    int replies = 0;
    std::optional<int> token;  ///< the first that differs, from 0
    std::string reason;
};

struct RouteReplay {
    std::string name;
    std::vector<std::string> arithmetics;
    int equal = 0;
    int equal_in_logprobs = 0;  ///< the others hold only tokens to compare
    int differs = 0;
    int unverifiable = 0;
    std::vector<ReplayFinding> findings;
};

struct RunReplay {
    std::string path;
    std::vector<RouteReplay> routes;

    /// It fails if any reply differs, and passes only if there is one and each is equal.
    Verdict verdict() const;
};

/// Throws InputError if no route can be replayed, or a model cannot be loaded.
RunReplay replay_run(const std::string& path, const ReplayOptions& options,
                     const std::atomic<bool>& cancelled, const ProgressReport& report);

}  // namespace isoprobe
