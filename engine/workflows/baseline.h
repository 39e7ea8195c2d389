#pragma once

#include <memory>

#include "engine/store/run_reader.h"

namespace isoprobe {

/// The baseline that a run is held to, from before its first request until the two are compared.
class BaselineCheck {
public:
    /// `path` is the baseline that the user names, or empty. `continued` is the run that this one goes on
    /// from, or empty; a baseline that it declared still holds. Throws InputError, before any request is paid
    /// for, unless the baseline has cases and routes of each eval.
    BaselineCheck(const std::string& path, const std::string& continued, const Suite& suite,
                  std::string run_path);

    /// For the run's declared checks; empty if it has no baseline.
    const std::optional<NamedBaseline>& named() const { return named_; }
    /// Compares the two and keeps the findings in the run's file. If the baseline is gone there are none, and
    /// its checks are not made.
    void record() const;

private:
    void open(const std::string& path, const Suite& suite);

    std::string run_path_;
    std::optional<NamedBaseline> named_;
    std::unique_ptr<RunReader> reader_;
};

}  // namespace isoprobe
