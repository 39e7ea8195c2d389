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

struct RunLabel {
    std::string function;
    std::int64_t created_us = 0;
};
/// Reads no observation.
RunLabel read_run_label(const std::string& path);

}  // namespace isoprobe
