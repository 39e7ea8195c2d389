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

    explicit operator bool() const { return analysis != nullptr; }
};

/// Throws InputError.
OpenedRun open_run(const std::string& path, Texts texts);
/// Of a run that is planned or under way.
OpenedRun snapshot_of(Run run, Texts texts);

}  // namespace isoprobe
