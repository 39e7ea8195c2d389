#include "widgets/state/session.h"

#include <QFileInfo>
#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/guard/suite_guard.h"
#include "engine/import/import.h"
#include "engine/report/document/diagnosis_plan_report.h"
#include "engine/report/document/setup_reports.h"
#include "engine/scoring/scorer.h"
#include "engine/store/follow_run.h"
#include "engine/store/run_paths.h"
#include "engine/store/run_reader.h"
#include "engine/store/run_tables.h"
#include "engine/suite/suite_file.h"
#include "engine/workflows/diagnose.h"
#include "engine/workflows/doctor.h"
#include "engine/workflows/evaluate.h"
#include "engine/workflows/incident.h"
#include "engine/workflows/judge_meanings.h"
#include "engine/workflows/runner_checks.h"
#include "engine/workflows/signed_probe.h"
#include "widgets/models/plain_text.h"
#include "widgets/state/memory.h"
#include "widgets/state/sample_incident.h"

namespace isoprobe {
namespace {

/// A window's working folder means nothing to its user, so the lab's runs go to their data folder.
std::string folder_of_suite(const std::string& path) {
    return path == lab_suite_path() ? data_folder() : std::filesystem::path(path).parent_path().string();
}

ProbeOptions for_suite(const std::string& path, ProbeOptions options) {
    if (path != lab_suite_path()) {
        options.suite_folder = folder_of_suite(path);
        options.suite_path = path;
    }
    return options;
}

bool is_same_file(const std::string& first, const std::string& second) {
    std::error_code no_such_file;
    return std::filesystem::equivalent(first, second, no_such_file);
}

}  // namespace

Session::Session() {
    sender_.reset();
}

void Session::on_gui_thread(std::function<void()> action) {
    QMetaObject::invokeMethod(this, std::move(action), Qt::QueuedConnection);
}

ProgressReport Session::progress_report() {
    return
        [this](const Progress& progress) { on_gui_thread([this, progress] { emit progressed(progress); }); };
}

void Session::start(std::function<void()> job) {
    if (busy_) return;
    busy_ = true;
    sender_.reset();
    emit changed();
    jobs_.add([this, job = std::move(job)] {
        QString failure;
        std::vector<std::string> awaited;
        try {
            job();
        } catch (const ConsentNeeded& needed) {
            awaited = needed.actions;
        } catch (const std::exception& error) {
            failure = QString::fromUtf8(error.what());
        }
        return [this, failure, awaited, job] {
            busy_ = is_diagnosing_ = is_testing_ = false;
            awaited_ = awaited;
            held_job_ = awaited.empty() ? nullptr : job;
            if (phase_ == Phase::Running) phase_ = analysis()->path.empty() ? Phase::Ready : Phase::Done;
            emit changed();
            if (!failure.isEmpty()) emit failed(failure);
            if (!awaited.empty()) emit consent_needed(to_qt("• " + join(awaited, "\n• ")));
        };
    });
}

void Session::grant_consent() {
    if (busy_ || !held_job_) return;
    sender_.grant(awaited_);
    start(std::exchange(held_job_, {}));
}

void Session::pause(bool paused) {
    if (!can_pause()) return;
    sender_.pause(paused);
    emit changed();
}

Suite Session::with_choices(Suite suite) const {
    for (Route& route : suite.routes) {
        if (route.local.empty() || !choices_.contains(route.name)) continue;
        for (const auto& [flag, value] : choices_.at(route.name)) route.local[flag] = value;
        std::erase_if(route.local, [](const auto& flag) { return flag.second.empty(); });
    }
    return suite;
}

Suite Session::load(const std::string& path) const {
    return with_choices(path == lab_suite_path() ? load_lab() : load_suite(path));
}

void Session::show(Phase phase, OpenedRun run) {
    // A diagnosis asks a few fragile cases, so its rates are not those of a run.
    const bool has_baseline = baseline_ && run.run->design.is_representative() &&
                              baseline_.analysis->redacted == run.analysis->redacted &&
                              !is_same_file(baseline_.run->path, run.run->path);
    run = in_context(run, has_baseline ? baseline_ : OpenedRun(),
                     phase == Phase::Done ? diagnosis_ : OpenedRun(), texts_,
                     phase == Phase::Done ? Depth::Full : Depth::Live);
    on_gui_thread([this, phase,
                   run = OpenedRun{freed_in_background(run.run), freed_in_background(run.analysis),
                                   freed_in_background(run.baseline), run.diagnosis,
                                   freed_in_background(run.own_analysis)}] {
        phase_ = phase;
        opened_ = run;
        shown_texts_ = texts_;
        emit changed();
    });
}

void Session::arrive(const std::string& suite_path, Phase phase, OpenedRun run) {
    on_gui_thread([this, suite_path] { suite_path_ = suite_path; });
    show(phase, std::move(run));
    on_gui_thread([this] { emit arrived(); });
}

OpenedRun Session::open_with_diagnosis(const std::string& path) {
    OpenedRun run = open_run(path, texts_);
    diagnosis_ = diagnosis_after(*run.run, texts_);
    return run;
}

void Session::open_file(const std::string& path, const std::string& baseline) {
    const bool is_run = is_meant_as_run_file(path);
    const OpenedRun run = is_run ? open_run(path, texts_) : snapshot_of(blank_run(load_suite(path)), texts_);
    OpenedRun earlier = baseline.empty() ? OpenedRun() : open_run(baseline, texts_);
    if (earlier) require_fit_baseline(*earlier.run, *run.run);
    diagnosis_ = is_run ? diagnosis_after(*run.run, texts_) : OpenedRun();
    baseline_ = std::move(earlier);
    choices_.clear();
    sender_.revoke();
    on_gui_thread([path] { add_recent_file({to_qt(path)}); });
    arrive(is_run ? "" : path, is_run ? Phase::Done : Phase::Ready, run);
}

void Session::open(const QString& path, const QString& baseline) {
    start([this, path, baseline] { open_file(path.toStdString(), baseline.toStdString()); });
}

void Session::open_earlier_run(const QString& path) {
    start([this, path, suite = suite_path_] {
        arrive(suite, Phase::Done, open_with_diagnosis(path.toStdString()));
    });
}

void Session::open_sample() {
    start([this] {
        const std::filesystem::path bad = unpack_sample_incident();
        open_file(bad, bad.parent_path() / "good.isoprobe");
    });
}

void Session::import_logs(const ImportOptions& options, const std::string& run_path) {
    start([this, options, run_path] {
        import_run(options, run_path);
        open_file(run_path, "");
        if (!options.eval.uses_meaning()) return;
        show_judging(run_path, [&](const ProgressReport& report) {
            judge_stored_meanings({.evals = {options.eval}}, Judges::UsualModelOnly, {.run_path = run_path},
                                  sender_.cancelled(), report);
        });
    });
}

void Session::show_judging(const std::string& run_path,
                           const std::function<void(const ProgressReport&)>& judge) {
    show(Phase::Running, snapshot_of(RunReader(run_path).take(), texts_));
    std::exception_ptr fault;
    try {
        judge(progress_report());
    } catch (const std::exception&) {
        fault = std::current_exception();
    }
    show(Phase::Done, open_run(run_path, texts_));
    if (fault) std::rethrow_exception(fault);
}

void Session::compare_again(int eval, const Proposal& proposal) {
    start([this, eval, proposal, path = analysis()->path] {
        Suite suite = *RunReader(path).run().suite;
        proposal.apply_to(suite.evals[eval]);
        const auto runs_something = [](const Eval& each) {
            return is_deferred(each.scorer) || each.meaning != MeaningJudge();
        };
        if (std::ranges::any_of(suite.evals, runs_something))
            throw InputError({path}, "it has a judge or a command, which only its suite may start",
                             "Add the proposal to the suite, and run that");
        show_judging(path, [&](const ProgressReport& report) {
            score_and_sign(suite, {.run_path = path}, sender_.cancelled(), report);
        });
    });
}

void Session::reload() {
    if (!opened_) return;
    start([this, run = analysis()->path, suite = suite_path_] {
        if (baseline_) baseline_ = open_run(baseline_.run->path, texts_);
        show(run.empty() ? Phase::Ready : Phase::Done,
             run.empty() ? snapshot_of(blank_run(load(suite)), texts_) : open_with_diagnosis(run));
    });
}

void Session::set_baseline(const QString& path) {
    if (!opened_) return;
    start([this, file = path.toStdString(), phase = phase_, run = opened_] {
        if (is_same_file(file, run.run->path))
            throw InputError({file}, "this is the run that is open", "Pick another run as its baseline");
        OpenedRun baseline = file.empty() ? OpenedRun() : open_run(file, texts_);
        if (baseline) require_fit_baseline(*baseline.run, *run.run);
        baseline_ = std::move(baseline);
        show(phase, run);
    });
}

void Session::set_texts(Texts texts) {
    if (busy_) return;
    texts_ = texts;
    if (!opened_) shown_texts_ = texts;
    reload();
}

bool Session::can_resume() const {
    return phase_ == Phase::Done && opened_.run->state != RunState::Finished &&
           opened_.run->design.can_resume() && !opened_.run->redacted;
}

std::string Session::known_suite() const {
    if (!suite_path_.empty() || !opened_) return suite_path_;
    for (const RecentFile& file : recent_files()) {
        if (is_same_file(file.path.toStdString(), analysis()->path) && QFileInfo::exists(file.suite))
            return file.suite.toStdString();
    }
    return suite_beside(analysis()->path);
}

std::string Session::history_folder() const {
    return analysis()->path.empty() ? runs_folder(folder_of_suite(suite_path_))
                                    : folder_of_runs(analysis()->path);
}

void Session::follow(const Suite& suite, const ProbeOptions& options, const std::string& suite_path,
                     const std::function<bool(const ProgressReport&)>& send) {
    diagnosis_ = {};
    arrive(suite_path, Phase::Running,
           snapshot_of(options.resume ? RunReader(options.run_path).run() : blank_run(suite), texts_));
    std::jthread follower;
    const auto show_the_end = [&] {
        follower = {};
        if (std::filesystem::exists(options.run_path)) show(Phase::Done, open_run(options.run_path, texts_));
    };
    try {
        send([&](const Progress& progress) {
            if (progress.started && !follower.joinable()) {
                on_gui_thread([run = options.run_path, suite_path] {
                    add_recent_file({to_qt(run), to_qt(suite_path)});
                });
                follower = follow_run(options.run_path, [this](const Run& run) {
                    show(Phase::Running, snapshot_of(run, texts_));
                });
            }
            on_gui_thread([this, shown = sender_.less_pauses(progress)] { emit progressed(shown); });
        });
    } catch (const std::exception&) {
        show_the_end();  // a live view has no verdict, and must not be left to stand for one
        throw;
    }
    show_the_end();
}

void Session::run_suite(const std::string& path, ProbeOptions options) {
    const Suite suite = load(path);
    if (!options.resume) options.run_path = new_run_path(folder_of_suite(path), suite);
    if (!options.resume && baseline_ && !baseline_.run->redacted) options.baseline_path = baseline_.run->path;
    options = sender_.prepare(suite, for_suite(path, options));
    const auto complain = [this](const std::string& fault) {
        on_gui_thread([this, fault] { emit failed(to_qt(fault)); });
    };
    follow(suite, options, path, [&](const ProgressReport& report) {
        return probe_and_sign(suite, options, sender_.cancelled(), report, complain);
    });
}

void Session::run_lab() {
    run(lab_suite_path(), true);
}

void Session::run(const std::string& suite_path, bool include_fallbacks, bool is_sequential) {
    if (busy_) return;
    if (suite_path != suite_path_) {
        choices_.clear();
        baseline_ = {};
    }
    ProbeOptions options{.include_fallbacks = include_fallbacks};
    if (is_sequential) options.sequential_pause = usual_pause_seconds;
    start([this, suite_path, options] { run_suite(suite_path, options); });
}

void Session::resume(const std::string& suite_path) {
    if (!can_resume()) return;
    start([this, suite_path,
           options = ProbeOptions{.run_path = analysis()->path,
                                  .include_fallbacks = analysis()->untested_fallbacks.empty(),
                                  .resume = true}] { run_suite(suite_path, options); });
}

void Session::plan_diagnosis(const std::string& suite_path) {
    const std::string baseline_path = opened().baseline ? opened().baseline->analysis().path : "";
    start([this, suite_path, baseline_path, run_path = analysis()->path] {
        std::optional<Run> earlier;
        if (!run_path.empty()) earlier = RunReader(run_path).take();
        if (earlier && !baseline_path.empty())
            earlier = held_to(RunReader(baseline_path).run(), std::move(*earlier));
        const auto plan = std::make_shared<const DiagnosisPlan>(
            isoprobe::plan_diagnosis(load(suite_path), {}, earlier ? &*earlier : nullptr));
        on_gui_thread([this, suite_path, plan] {
            plan_ = plan;
            planned_suite_ = suite_path;
            emit diagnosis_planned(to_qt(describe_plan(*plan)));
        });
    });
}

void Session::add_diagnosis_to(const OpenedRun& run, const DiagnosisPlan& plan, const ProbeOptions& options) {
    diagnose_and_sign(plan, options, sender_.cancelled(), progress_report());
    const OpenedRun diagnosis = open_run(options.run_path, texts_);
    // One that was cut short, or that asked a suite which has changed since, is shown by itself.
    const bool belongs =
        diagnosis.run->state == RunState::Finished && is_diagnosis_of(*diagnosis.run, *run.run);
    diagnosis_ = belongs ? diagnosis : OpenedRun();
    show(Phase::Done, belongs ? run : diagnosis);
}

void Session::diagnose() {
    if (busy_ || !plan_) return;
    start([this, plan = std::exchange(plan_, {}), path = planned_suite_,
           shown = phase_ == Phase::Done ? opened_ : OpenedRun()] {
        const ProbeOptions options = sender_.prepare(
            plan->suite, for_suite(path, {.run_path = new_diagnosis_path(folder_of_suite(path), plan->suite),
                                          .include_fallbacks = true}));
        on_gui_thread([this] {
            is_diagnosing_ = true;
            emit changed();
        });
        if (shown && shown.run->design.is_representative()) return add_diagnosis_to(shown, *plan, options);
        follow(plan->suite, options, path, [&](const ProgressReport& report) {
            return diagnose_and_sign(*plan, options, sender_.cancelled(), report);
        });
    });
}

void Session::test_routes(const Suite& suite, const std::vector<Route>& routes, const std::string& folder) {
    Suite tested = suite;
    tested.routes = routes;
    for (Eval& eval : tested.evals) {  // so that no judge or command is asked about
        eval.scorer = {};
        eval.meaning = {};
    }
    start([this, tested, folder] {
        const ProbeOptions options =
            sender_.prepare(tested, {.include_fallbacks = true, .suite_folder = folder});
        std::string findings;
        on_gui_thread([this] {
            is_testing_ = true;
            emit changed();
        });
        for (const Route& route : tested.routes) {
            const RouteCheck check =
                check_route(tested, route, options, sender_.cancelled(), progress_report());

            findings += route_check_text(check);
        }
        on_gui_thread([this, findings] { emit routes_tested(to_qt(findings).trimmed()); });
    });
}

}  // namespace isoprobe
