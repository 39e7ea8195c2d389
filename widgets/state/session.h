#pragma once

#include "engine/workflows/opened_run.h"
#include "widgets/state/jobs.h"
#include "widgets/state/sender.h"

namespace isoprobe {

struct DiagnosisPlan;
struct ImportOptions;

/// What the window has open, and the one job that runs for it off the GUI thread. While a job runs, a call
/// that would start another does nothing.
class Session : public QObject {
    Q_OBJECT
public:
    enum class Phase { Empty, Ready, Running, Done };

    Session();
    /// Cancels a run, and waits until its file is closed.
    ~Session() override { cancel(); }

    // None of these sends a request.

    /// A suite or a run file.
    void open(const QString& path, const QString& baseline = {});
    /// Shows another run of the open suite.
    void open_earlier_run(const QString& path);
    void open_sample();
    void import_logs(const ImportOptions& options, const std::string& run_path);
    /// Compares the open run's replies by these settings from now on.
    void compare_again(int eval, const Proposal& proposal);
    /// Reads what is open again, with the same baseline and choices.
    void reload();
    /// An empty path takes it away.
    void set_baseline(const QString& path);
    void set_texts(Texts texts);
    /// Of this suite, on the fragile cases of the run that is shown.
    void plan_diagnosis(const std::string& suite_path);

    void run_lab();
    /// As its file is now.
    void run(const std::string& suite_path, bool include_fallbacks, bool is_sequential = false);
    /// Sends what the run that is shown still lacks.
    void resume(const std::string& suite_path);
    /// Runs what was planned last, and adds its findings to the run that is shown.
    void diagnose();
    /// Sends the first case once to each of these routes.
    void test_routes(const Suite& suite, const std::vector<Route>& routes, const std::string& folder);
    /// Lets the job that asked for consent go ahead.
    void grant_consent();
    void pause(bool paused);
    void cancel() { sender_.cancel(); }

    /// Sets flags of a local route for later runs, until another file is opened. An empty value removes one.
    void choose_local(const std::string& route, const std::map<std::string, std::string>& flags) {
        choices_[route] = flags;
    }
    Suite with_choices(Suite suite) const;

    Phase phase() const { return phase_; }
    bool busy() const { return busy_; }
    bool paused() const { return busy_ && sender_.paused(); }
    /// A pause would change what an experiment measures.
    bool can_pause() const { return phase_ == Phase::Running && !is_diagnosing_; }
    bool can_resume() const;
    bool is_sending() const { return busy_ && (phase_ == Phase::Running || is_testing_ || is_diagnosing_); }
    /// Of what is shown.
    Texts texts() const { return shown_texts_; }
    /// Empty if a run was opened without its suite.
    const std::string& suite_path() const { return suite_path_; }
    /// That, or the suite that the open run is known to have come from. A run file may come from anyone, so
    /// it never says itself where requests and keys go.
    std::string known_suite() const;
    /// Where the runs of what is open lie.
    std::string history_folder() const;
    const OpenedRun& opened() const { return opened_; }
    const std::shared_ptr<const Analysis>& analysis() const { return opened_.analysis; }

signals:
    void changed();
    /// A file was opened, or a run began.
    void arrived();

    void progressed(const isoprobe::Progress& progress);
    void diagnosis_planned(const QString& budget);
    void routes_tested(const QString& findings);
    /// The job has ended with nothing run or sent.
    void consent_needed(const QString& actions);
    void failed(const QString& message);

private:
    void start(std::function<void()> job);
    void on_gui_thread(std::function<void()> action);
    /// It emits `progressed` on the GUI thread.
    ProgressReport progress_report();

    // On the job's thread.
    Suite load(const std::string& path) const;
    void open_file(const std::string& path, const std::string& baseline);
    void show(Phase phase, OpenedRun run);
    void arrive(const std::string& suite_path, Phase phase, OpenedRun run);
    /// Runs `send`, and shows the run file as it grows and at its end.
    void follow(const Suite& suite, const ProbeOptions& options, const std::string& suite_path,
                const std::function<bool(const ProgressReport&)>& send);
    /// Shows the run as under way while `judge` gets its verdicts on meaning, and then reads it again.
    void show_judging(const std::string& run_path, const std::function<void(const ProgressReport&)>& judge);
    /// A finished run, with any diagnosis that followed it.
    OpenedRun open_with_diagnosis(const std::string& path);
    void add_diagnosis_to(const OpenedRun& run, const DiagnosisPlan& plan, const ProbeOptions& options);
    void run_suite(const std::string& path, ProbeOptions options);

    Phase phase_ = Phase::Empty;
    bool busy_ = false;
    bool is_diagnosing_ = false, is_testing_ = false;
    std::string suite_path_;
    OpenedRun opened_;
    Texts shown_texts_ = Texts::Shown;
    std::shared_ptr<const DiagnosisPlan> plan_;
    std::string planned_suite_;
    std::vector<std::string> awaited_;
    std::function<void()> held_job_;
    // The GUI thread changes these only while no job runs.
    Texts texts_ = Texts::Shown;
    OpenedRun baseline_, diagnosis_;
    std::map<std::string, std::map<std::string, std::string>> choices_;
    Sender sender_;
    Jobs jobs_;
};

}  // namespace isoprobe
