#pragma once

#include "engine/probe/prober.h"

namespace isoprobe {

/// Decides what to send next. Pacing, retries, caps and recording happen beneath it, in the `Prober`.
class Schedule {
public:
    virtual ~Schedule() = default;

    /// Called once, when the routes are up.
    virtual void begin(Prober& prober) = 0;
    /// Hands the routes whatever is due now. False once all is sent and answered.
    virtual bool advance(Prober& prober) = 0;
    /// Called once, before the run file is closed. `ran_out` is false after a cancellation. Returns whether
    /// the run counts as finished.
    virtual bool end(bool ran_out) { return ran_out; }
};

/// The one loop that sends requests. With no `options.run_path`, nothing is stored. Throws InputError, before
/// anything is sent or written, for what the user can fix. False if it was cancelled before the routes were
/// up.
bool execute(Schedule& schedule, const Suite& suite, const ProbeOptions& options,
             const std::atomic<bool>& cancelled, const ProgressReport& report);

}  // namespace isoprobe
