// A run leaves a note beside the ledger from before its first request until it has entered the ledger. A note
// whose writer is gone means that the ledger lacks something that was seen, so the guard halts.
#pragma once

#include <string>
#include <vector>

#include "engine/base/files.h"

namespace isoprobe {

struct PendingNote {
    std::string function, suite_digest, run_path;
    bool all_cases = false;
    std::string path;  ///< of the note itself
};

class PendingRun {
public:
    /// Writes the note, and holds a lock on it that ends with this object or its process. Throws InputError.
    PendingRun(const std::string& suite_path, const PendingNote& note);

    /// The ledger has the run, or nothing was sent.
    void settle();

private:
    std::string path_;
    FileDescriptor file_;
};

/// The notes on this function's runs that nobody holds. One that cannot be read counts for every function.
/// Throws std::exception if they cannot be listed.
std::vector<PendingNote> abandoned_runs(const std::string& suite_path, const std::string& function);

}  // namespace isoprobe
