#pragma once

#include <QObject>
#include <atomic>
#include <functional>
#include <memory>

#include "engine/probe/probe_options.h"
#include "engine/probe/progress.h"
#include "engine/suite/suite.h"

namespace isoprobe {

/// Thrown before anything is run or sent.
struct ConsentNeeded {
    std::vector<std::string> actions;
};

/// What every job that sends requests goes through: the user's leave, their keys, pause and cancel.
class Sender : public QObject {
public:
    // On the GUI thread, while no job runs.
    void reset();
    void grant(const std::vector<std::string>& actions) {
        granted_.insert(granted_.end(), actions.begin(), actions.end());
    }
    void revoke() { granted_.clear(); }

    // On the GUI thread, at any time.
    void cancel() { cancelled_ = true; }
    /// Requests that are under way still end, and are kept.
    void pause(bool paused);
    bool paused() const { return paused_; }

    // On the job's thread.
    /// Completes the options. Throws ConsentNeeded.
    ProbeOptions prepare(const Suite& suite, ProbeOptions options);
    const std::atomic<bool>& cancelled() const { return cancelled_; }
    /// Without the time that was spent in pauses, which says nothing of the time left.
    Progress less_pauses(Progress progress);

private:
    std::vector<std::string> granted_;
    std::atomic<bool> cancelled_ = false, paused_ = false;
    std::shared_ptr<Meter> meter_;
    double last_seconds_ = 0, paused_seconds_ = 0;
};

}  // namespace isoprobe
