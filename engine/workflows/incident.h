// All that an incident review is made from.
#pragma once

#include "engine/analysis/changes/history.h"
#include "engine/receipts/verify.h"
#include "engine/store/notes.h"
#include "engine/workflows/baseline_run.h"

namespace isoprobe {

/// A run file beside others, by what can be read of it at once.
struct NearbyRun {
    std::string path;
    std::int64_t created_us = 0;
    bool is_diagnosis = false;
    bool is_redacted = false;
};
/// The function's runs and diagnoses that lie with this one, the oldest first. Unreadable files are left out.
std::vector<NearbyRun> runs_near(const std::string& run_path);
/// Where the runs that belong with this one lie.
std::string folder_of_runs(const std::string& run_path);

/// Nothing for `good` or `diagnosis` takes the fitting one among the bad run's neighbours, and "" takes none.
struct IncidentFiles {
    std::string bad;  ///< a diagnosis stands for the run before it
    std::optional<std::string> good, diagnosis;

    bool operator==(const IncidentFiles&) const = default;
};

struct RunReceipts {
    std::string role;  ///< "bad run", "good run" or "diagnosis"
    Verification verification;
};

struct Incident {
    OpenedRun bad;  ///< its baseline is the good run
    OpenedRun diagnosis;
    bool diagnosis_fits = false;  ///< it asked the bad run's routes, as they were set then
    Texts texts = Texts::Shown;
    std::vector<NearbyRun> nearby;
    History history;
    std::vector<RunReceipts> receipts;
    std::vector<RunNote> notes;
};

/// Throws InputError.
Incident read_incident(const IncidentFiles& files, Texts texts);

/// A case that shows the trouble: what it used to get, also gets or should get, and what it got here.
struct Example {
    int eval = 0;
    int case_index = 0;
    enum class Source { GoodRun, ThisRun, Expected };
    Variant usual;
    Source source = Source::ThisRun;  ///< of `usual`
    std::size_t odd = 0;              ///< among the case's variants in the bad run
};
/// Those that lost the most passes first, then those with the most odd replies.
std::vector<Example> worst_examples(const OpenedRun& bad, std::size_t most);

}  // namespace isoprobe
