#include "widgets/history_loader.h"

#include <filesystem>

#include "engine/store/run_reader.h"

namespace isoprobe {

void HistoryLoader::start(std::function<std::function<void()>()> job) {
    pool_.start([this, job = std::move(job), number = ++newest_] {
        if (number != newest_) return;
        std::function<void()> deliver;
        try {
            deliver = job();
        } catch (const std::exception& error) {
            deliver = [this, message = QString::fromUtf8(error.what())] { emit failed(message); };
        }
        QMetaObject::invokeMethod(
            this,
            [this, number, deliver] {
                if (number == newest_) deliver();
            },
            Qt::QueuedConnection);
    });
}

void HistoryLoader::load(const std::string& folder, const std::string& function) {
    start([this, folder, function] {
        return [this, history = std::filesystem::is_directory(folder) ? read_history({folder}, function)
                                                                      : History()] { emit loaded(history); };
    });
}

void HistoryLoader::compare_runs(const QString& old_path, const QString& new_path) {
    start([this, old_path, new_path] {
        return [this, comparison = compare(RunReader(old_path.toStdString()).run(),
                                           RunReader(new_path.toStdString()).run())] {
            emit compared(comparison);
        };
    });
}

}  // namespace isoprobe
