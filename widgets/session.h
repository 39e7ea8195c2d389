#pragma once

#include <QObject>
#include <atomic>
#include <functional>
#include <memory>
#include <thread>

#include "engine/analysis/analysis.h"
#include "engine/probe/progress.h"

namespace isoprobe {

struct DiagnosisPlan;
struct ProbeOptions;

/// What the window has open, and the one job that runs for it off the GUI thread.
class Session : public QObject {
    Q_OBJECT
public:
    enum class Phase { Empty, Ready, Running, Done };

    using QObject::QObject;
    /// Cancels a run, and waits until its file is closed.
    ~Session() override;

    /// A suite or a run file. Opening never sends a request.
    void open(const QString& path);
    /// Shows another run of the open suite.
    void open_earlier_run(const QString& path);
    /// Opens the local lab and runs it.
    void run_lab();
    /// Runs the open suite, as its file is now.
    void run(bool include_fallbacks);
    /// Plans a diagnosis of this suite, on the fragile cases of the run that is shown. It sends nothing.
    void plan_diagnosis(const std::string& suite_path);
    /// Runs what was planned last.
    void diagnose();
    /// Lets the job that asked for leave go ahead.
    void grant_leave();
    /// Sets flags of a local route for later runs, until another file is opened. An empty value removes one.
    void choose_local(const std::string& route, const std::map<std::string, std::string>& flags) {
        choices_[route] = flags;
    }
    Suite with_choices(Suite suite) const;
    void cancel() { cancelled_ = true; }

    Phase phase() const { return phase_; }
    bool busy() const { return busy_; }
    /// Empty if a run was opened without its suite.
    const std::string& suite_path() const { return suite_path_; }
    /// Where the runs of what is open lie.
    std::string history_folder() const;
    const std::shared_ptr<const Analysis>& analysis() const { return analysis_; }

signals:
    void changed();
    void progressed(const isoprobe::Progress& progress);
    void diagnosis_planned(const QString& budget);
    /// The job has ended with nothing run or sent.
    void leave_needed(const QString& actions);
    void failed(const QString& message);

private:
    void start(std::function<void()> job);
    Suite load(const std::string& path) const;
    void require_leave(const Suite& suite, ProbeOptions& options) const;
    void show(Phase phase, Analysis analysis);
    void remember_suite(const std::string& path, const std::string& folder);
    void run_suite(const std::string& path, const std::string& folder, bool include_fallbacks);
    void follow_diagnosis(const std::stop_token& stop, const std::string& path);
    void show_progress(const Progress& progress);
    void on_gui_thread(std::function<void()> action);

    Phase phase_ = Phase::Empty;
    bool busy_ = false;
    std::string suite_path_, folder_;
    std::shared_ptr<const Analysis> analysis_;
    std::shared_ptr<const DiagnosisPlan> plan_;
    std::string planned_suite_;
    // Only changed while no job runs.
    std::map<std::string, std::map<std::string, std::string>> choices_;
    std::vector<std::string> granted_, awaited_;
    std::function<void()> held_job_;
    std::atomic<bool> cancelled_ = false;
    std::jthread worker_;
};

}  // namespace isoprobe
