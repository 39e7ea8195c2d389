#pragma once

#include "engine/store/run_reader.h"

namespace isoprobe {

/// The baseline that a run is held to, from before its first request until the two are compared.
class BaselineCheck {
public:
    /// `path` is the run or the baseline file that the user names, or empty. `continued` is the run that this
    /// one goes on from, or empty; a baseline that it declared still holds. Throws InputError, before any
    /// request is paid for, unless the baseline has cases and routes of each eval.
    BaselineCheck(const std::string& path, const std::string& continued, const Suite& suite,
                  std::string run_path);

    /// With the baseline's usual replies in its evals.
    const Suite& suite() const { return suite_; }
    /// For the run's declared checks; empty unless its baseline is a run.
    const std::optional<NamedBaseline>& named() const { return named_; }
    /// Compares the two and keeps the findings in the run's file. If the baseline is gone there are none, and
    /// its checks are not made.
    void record() const;

private:
    void open(const std::string& path, const Suite& suite);
    void keep_stored_baselines();
    void take_file(const std::string& path);

    Suite suite_;
    std::string run_path_;
    std::optional<NamedBaseline> named_;
    std::optional<Run> earlier_;
};

}  // namespace isoprobe
