#include "widgets/session.h"

#include <filesystem>

#include "engine/probe/live_probe.h"
#include "engine/store/run_reader.h"
#include "engine/store/run_tables.h"
#include "engine/suite/suite_file.h"

namespace isoprobe {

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
        try {
            job();
        } catch (const std::exception& error) {
            failure = QString::fromUtf8(error.what());
        }
        on_gui_thread([this, failure] {
            busy_ = false;
            if (phase_ == Phase::Running) phase_ = analysis_->path.empty() ? Phase::Ready : Phase::Done;
            emit changed();
            if (!failure.isEmpty()) emit failed(failure);
        });
    });
}

void Session::show(Phase phase, Analysis analysis) {
    on_gui_thread([this, phase, shared = std::make_shared<const Analysis>(std::move(analysis))] {
        phase_ = phase;
        analysis_ = shared;
        emit changed();
    });
}

void Session::remember_suite(const std::string& path, const std::string& folder) {
    on_gui_thread([this, path, folder] {
        suite_path_ = path;
        folder_ = folder;
    });
}

void Session::open(const QString& path) {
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
    return analysis_->path.empty() ? runs_folder(folder_)
                                   : std::filesystem::absolute(analysis_->path).parent_path().string();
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
    const Suite suite = load_suite(path);
    remember_suite(path, folder);
    show(Phase::Running, analyse(blank_run(suite), Depth::Live));
    ProbeOptions options{new_run_path(folder, suite), include_fallbacks};
    if (path != lab_suite_path()) {
        options.suite_folder = folder;
        options.suite_path = path;
    }
    const auto report = [this](const Progress& progress) {
        on_gui_thread([this, progress] { emit progressed(progress); });
    };
    if (probe_live(suite, options, cancelled_, report,
                   [this](Analysis live) { show(Phase::Running, std::move(live)); })) {
        show(Phase::Done, analyse(RunReader(options.run_path).run()));
    }
}

}  // namespace isoprobe
