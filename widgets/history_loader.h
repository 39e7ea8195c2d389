#pragma once

#include <QObject>
#include <QThreadPool>
#include <atomic>
#include <functional>

#include "engine/history/history.h"

namespace isoprobe {

/// Reads histories and compares runs off the GUI thread. Only the newest request is answered.
class HistoryLoader : public QObject {
    Q_OBJECT
public:
    HistoryLoader() { pool_.setMaxThreadCount(1); }

    void load(const std::string& folder, const std::string& function);
    void compare_runs(const QString& old_path, const QString& new_path);

signals:
    void loaded(const isoprobe::History& history);
    void compared(const isoprobe::Comparison& comparison);
    void failed(const QString& message);

private:
    /// `job` runs on the pool, and returns what to do with its result on the GUI thread.
    void start(std::function<std::function<void()>()> job);

    std::atomic<int> newest_ = 0;
    QThreadPool pool_;
};

}  // namespace isoprobe
