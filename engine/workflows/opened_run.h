#pragma once

#include <memory>

#include "engine/workflows/redaction.h"

namespace isoprobe {

class Baseline;

/// A run with its analysis. With hidden texts `run` still holds the replies, and must not be shown.
struct OpenedRun {
    std::shared_ptr<const Run> run;
    std::shared_ptr<const Analysis> analysis;
    std::shared_ptr<const Baseline> baseline;
    std::shared_ptr<const Analysis> diagnosis;
    /// From its file alone. `analysis` also has what the baseline and the diagnosis add.
    std::shared_ptr<const Analysis> own_analysis;

    explicit operator bool() const { return analysis != nullptr; }
};

/// Throws InputError.
OpenedRun open_run(const std::string& path, Texts texts);
/// Of a run that is planned or under way.
OpenedRun snapshot_of(Run run, Texts texts);

/// The run as it is seen beside an earlier run and a diagnosis of it, either of which may be empty. Its
/// causes then say what is new and what was shown. Its gate stays as it is. Throws InputError.
OpenedRun in_context(const OpenedRun& run, const OpenedRun& earlier, const OpenedRun& diagnosis, Texts texts,
                     Depth depth);

}  // namespace isoprobe
