// All that an incident review is made from.
#pragma once

#include "engine/analysis/changes/history.h"
#include "engine/receipts/verify.h"
#include "engine/store/notes.h"
#include "engine/workflows/baseline_run.h"

namespace isoprobe {

/// The one spelling of a path, by which the runs of a review are told apart.
std::string whole_path(const std::string& path);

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

/// It asked the run's routes and evals, as they were set then.
bool is_diagnosis_of(const Run& diagnosis, const Run& run);
/// The last finished one that lies beside the run, from before the next run. Empty if there is none.
OpenedRun diagnosis_after(const Run& run, Texts texts);

struct RunReceipts {
    std::string role;  ///< "bad run", "good run" or "diagnosis"
    Verification verification;
};

struct Incident {
    OpenedRun bad;        ///< its baseline is the good run
    OpenedRun diagnosis;  ///< one that asked otherwise is no part of `bad`
    Texts texts = Texts::Shown;
    std::vector<NearbyRun> nearby;
    History history;
    std::vector<RunReceipts> receipts;  ///< empty until they have been checked
    std::vector<RunNote> notes;
    std::vector<SlideEdit> edits;
};

/// `open` is a run that has been read with the same `texts`, and need not be again. Throws InputError.
Incident read_incident(const IncidentFiles& files, Texts texts, const OpenedRun& open = {});
/// It reads every observation again, and so takes longer than all the rest.
std::vector<RunReceipts> check_receipts(const Incident& incident);

}  // namespace isoprobe
