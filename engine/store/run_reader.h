#pragma once

#include <memory>
#include <string>

#include "engine/store/run.h"

namespace isoprobe {

/// Whatever would take a placeholder for a reply, as scoring would, must refuse a redacted copy.
enum class RedactedCopy { Refused, Accepted };

/// Reads a run file, also while it is being written. Every fault is an InputError.
class RunReader {
public:
    explicit RunReader(const std::string& path, RedactedCopy redacted = RedactedCopy::Refused);
    ~RunReader();

    /// Reads what was added since the last call. False if there was nothing.
    bool refresh();
    const Run& run() const;
    Run take() &&;

private:
    class Loader;
    std::unique_ptr<Loader> loader_;
};

struct RunLabel {
    std::string function;
    std::int64_t created_us = 0;
    bool is_diagnosis = false;  ///< or an audit
    bool is_redacted = false;
};
/// Reads no observation.
RunLabel read_run_label(const std::string& path);

}  // namespace isoprobe
