#pragma once

#include <memory>
#include <string>

#include "engine/store/run.h"

namespace isoprobe {

/// Reads a run file, also while it is being written. Every fault is an InputError.
class RunReader {
public:
    explicit RunReader(const std::string& path);
    ~RunReader();

    /// Reads what was added since the last call. False if there was nothing.
    bool refresh();
    const Run& run() const;

private:
    class Loader;
    std::unique_ptr<Loader> loader_;
};

/// By its name or its first bytes, so that a damaged run is not reported as a bad suite.
bool is_meant_as_run_file(const std::string& path);

}  // namespace isoprobe
