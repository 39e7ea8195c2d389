#include "widgets/session.h"

#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/diagnose/diagnose.h"
#include "engine/probe/consent.h"
#include "engine/probe/live_probe.h"
#include "engine/probe/runner_checks.h"
#include "engine/store/run_reader.h"
#include "engine/store/run_tables.h"
#include "engine/suite/suite_file.h"

namespace isoprobe {
namespace {

struct LeaveNeeded {
    std::vector<std::string> actions;
};

ProbeOptions options_for(const std::string& suite_path, const std::string& folder, std::string run_path) {
    ProbeOptions options{std::move(run_path)};
    if (suite_path != lab_suite_path()) {
        options.suite_folder = folder;
        options.suite_path = suite_path;
    }
    return options;
}

}  // namespace

Session::~Session() {
    cancel();
    if (worker_.joinable()) worker_.join();
}

void Session::on_gui_thread(std::function<void()> action) {
    QMetaObject::invokeMethod(this, std::move(action), Qt::QueuedConnection);
}

void Session::start(std::function<void()> job) {
    if (busy_) return;
    busy_ = true;
    cancelled_ = false;
    emit changed();
    worker_ = std::jthread([this, job = std::move(job)] {
        QString failure;
        std::vector<std::string> awaited;
        try {
            job();
        } catch (const LeaveNeeded& needed) {
            awaited = needed.actions;
        } catch (const std::exception& error) {
            failure = QString::fromUtf8(error.what());
        }
        on_gui_thread([this, failure, awaited, job] {
            busy_ = false;
            awaited_ = awaited;
            held_job_ = awaited.empty() ? nullptr : job;
            if (phase_ == Phase::Running) phase_ = analysis_->path.empty() ? Phase::Ready : Phase::Done;
            emit changed();
            if (!failure.isEmpty()) emit failed(failure);
            if (!awaited.empty()) emit leave_needed(QString::fromStdString("• " + join(awaited, "\n• ")));
        });
    });
}

void Session::require_leave(const Suite& suite, ProbeOptions& options) const {
    std::vector<std::string> actions = actions_needing_leave(suite, options);
    std::erase_if(actions,
                  [this](const std::string& action) { return std::ranges::count(granted_, action) > 0; });
    if (!actions.empty()) throw LeaveNeeded{actions};
    options.allow_launch = true;
    for (const KeyTransfer& transfer : unapproved_transfers(routes_in_use(suite, options), options))
        options.allowed_hosts.push_back(transfer.host);
}

void Session::grant_leave() {
    if (busy_ || !held_job_) return;
    granted_.insert(granted_.end(), awaited_.begin(), awaited_.end());
    start(std::exchange(held_job_, {}));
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

void Session::show(Phase phase, Analysis analysis) {
    on_gui_thread([this, phase, shared = std::make_shared<const Analysis>(std::move(analysis))] {
        phase_ = phase;
        analysis_ = shared;
        emit changed();
    });
}

void Session::show_progress(const Progress& progress) {
    on_gui_thread([this, progress] { emit progressed(progress); });
}

void Session::remember_suite(const std::string& path, const std::string& folder) {
    on_gui_thread([this, path, folder] {
        suite_path_ = path;
        folder_ = folder;
    });
}

void Session::open(const QString& path) {
    if (busy_) return;
    choices_.clear();
    granted_.clear();
    start([this, file = path.toStdString()] {
        if (is_meant_as_run_file(file)) {
            Analysis analysis = analyse(RunReader(file).run());
            remember_suite("", "");
            show(Phase::Done, std::move(analysis));
        } else {
            Analysis blank = analyse(blank_run(load_suite(file)), Depth::Live);
            remember_suite(file, std::filesystem::path(file).parent_path());
            show(Phase::Ready, std::move(blank));
        }
    });
}

void Session::open_earlier_run(const QString& path) {
    start([this, file = path.toStdString()] { show(Phase::Done, analyse(RunReader(file).run())); });
}

std::string Session::history_folder() const {
    if (analysis_->path.empty()) return runs_folder(folder_);
    const std::filesystem::path folder = std::filesystem::absolute(analysis_->path).parent_path();
    return analysis_->diagnosis && folder.filename() == diagnoses_folder ? folder.parent_path() : folder;
}

void Session::run_lab() {
    start([this] { run_suite(lab_suite_path(), "", true); });
}

void Session::run(bool include_fallbacks) {
    start([this, path = suite_path_, folder = folder_, include_fallbacks] {
        run_suite(path, folder, include_fallbacks);
    });
}

void Session::run_suite(const std::string& path, const std::string& folder, bool include_fallbacks) {
    const Suite suite = load(path);
    remember_suite(path, folder);
    show(Phase::Running, analyse(blank_run(suite), Depth::Live));
    ProbeOptions options = options_for(path, folder, new_run_path(folder, suite));
    options.include_fallbacks = include_fallbacks;
    require_leave(suite, options);
    if (probe_live(suite, options, cancelled_, std::bind_front(&Session::show_progress, this),
                   [this](Analysis live) { show(Phase::Running, std::move(live)); })) {
        show(Phase::Done, analyse(RunReader(options.run_path).run()));
    }
}

void Session::plan_diagnosis(const std::string& suite_path) {
    start([this, suite_path, run_path = analysis_->path] {
        std::optional<RunReader> earlier;
        if (!run_path.empty()) earlier.emplace(run_path);
        const auto plan = std::make_shared<const DiagnosisPlan>(
            isoprobe::plan_diagnosis(load(suite_path), {}, earlier ? &earlier->run() : nullptr));
        on_gui_thread([this, suite_path, plan] {
            plan_ = plan;
            planned_suite_ = suite_path;
            emit diagnosis_planned(QString::fromStdString(describe_plan(*plan)));
        });
    });
}

void Session::diagnose() {
    if (busy_ || !plan_) return;
    start([this, plan = std::exchange(plan_, {}), path = planned_suite_] {
        const std::string folder = path == lab_suite_path() ? "" : std::filesystem::path(path).parent_path();
        remember_suite(path, folder);
        ProbeOptions options = options_for(path, folder, new_diagnosis_path(folder, plan->suite));
        options.include_fallbacks = true;
        require_leave(plan->suite, options);
        show(Phase::Running, analyse(blank_run(plan->suite), Depth::Live));
        std::jthread follower;
        const bool began = diagnose_and_sign(*plan, options, cancelled_, [&](const Progress& progress) {
            if (progress.started && !follower.joinable())
                follower = std::jthread(
                    [&](const std::stop_token& stop) { follow_diagnosis(stop, options.run_path); });
            show_progress(progress);
        });
        follower = {};
        if (began) show(Phase::Done, analyse(RunReader(options.run_path).run()));
    });
}

void Session::follow_diagnosis(const std::stop_token& stop, const std::string& path) try {
    RunReader reader(path);
    for (int tick = 0; !stop.stop_requested();
         ++tick, std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
        if (tick % 20 != 0 || !reader.refresh()) continue;
        Analysis live = analyse(reader.run(), Depth::Live);
        // A later experiment may take an association back, but not what was shown.
        for (EvalResult& eval : live.evals)
            std::erase_if(eval.causes, [](const Cause& cause) { return !cause.shown; });
        show(Phase::Running, std::move(live));
    }
} catch (const InputError&) {
    // Reading the file at the end reports the fault.
}

}  // namespace isoprobe
