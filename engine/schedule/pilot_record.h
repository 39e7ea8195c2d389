#pragma once

#include <unordered_map>

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// The outputs of a pilot run, kept as they arrive, so that cases can be picked without waiting for the disk.
class PilotRecord {
public:
    explicit PilotRecord(const Suite& suite) : run_(blank_run(suite)) {}

    void add(const Observation& seen);
    Analysis analysis() const { return analyse(run_, Depth::Live); }

private:
    ValueId text_of(const std::string& text);

    Run run_;
    std::unordered_map<std::string, ValueId> texts_;
};

}  // namespace isoprobe
