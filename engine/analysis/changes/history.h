#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "engine/analysis/changes/comparison.h"
#include "engine/analysis/over_time/changes_over_time.h"

namespace isoprobe {

struct HistoryEntry {
    struct Rate {
        std::string eval, route;
        Metric pass_rate, agreement, pairwise_agreement;
        Metric main;  ///< the pass rate, or else agreement
    };
    std::string path, function, version, git_commit;
    std::int64_t created_us = 0;
    Verdict verdict = Verdict::None;
    std::vector<std::string> reasons;
    std::vector<Rate> rates;
    bool breach = false;        ///< it failed, and the last run with a clear verdict did not
    bool first_breach = false;  ///< of its function
    std::string compared_with;  ///< the last run that did not fail for a breach, else the one before
    std::vector<Change> changes;
    bool is_import = false;
    bool is_sequential = false;  ///< then it has no rates, and cannot be compared

    /// The lowest over its evals and routes.
    Metric lowest(Metric Rate::*metric) const;
};

struct History {
    std::vector<HistoryEntry> entries;  ///< by function, then by recorded time
    std::vector<std::string> unreadable;
    ChangesOverTime over_time;
};

/// `places` are run files and folders of them.
std::set<std::string> run_files_in(const std::vector<std::string>& places);

/// A run that has been read and analysed already.
struct KnownRun {
    std::shared_ptr<const Run> run;
    std::shared_ptr<const Analysis> analysis;
};

/// An empty `function` takes every one. The files of `known` are not read again.
History read_history(const std::vector<std::string>& places, const std::string& function,
                     const std::vector<KnownRun>& known = {});
/// The same with no entries, which take far longer to make.
History read_changes(const std::vector<std::string>& places, const std::string& function);

}  // namespace isoprobe
