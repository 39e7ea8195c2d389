#include "engine/store/run_writer.h"

#include <fmt/core.h>

#include "engine/store/run_tables.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_queued = 2048;

}  // namespace

RunWriter::RunWriter(const std::string& path, const Suite& suite, const RunOrigin& origin)
    : path_(path),
      tables_(std::make_unique<RunTables>(path, suite, origin)),
      thread_([this] { write_until_closed(); }) {}

RunWriter::~RunWriter() {
    stop();
}

void RunWriter::add(Record record) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return queue_.size() < most_queued || !failure_.empty(); });
    if (!failure_.empty()) throw std::runtime_error(failure_);
    queue_.push_back(std::move(record));
    changed_.notify_all();
}

void RunWriter::write_until_closed() {
    for (std::vector<Record> records;; records.clear()) {
        {
            std::unique_lock lock(mutex_);
            changed_.wait(lock, [&] { return !queue_.empty() || closing_; });
            if (queue_.empty()) return;
            records.swap(queue_);
            changed_.notify_all();
        }
        try {
            tables_->begin();
            for (const Record& record : records)
                std::visit([this](const auto& each) { tables_->insert(each); }, record);
            tables_->commit();
        } catch (const std::exception& error) {
            const std::lock_guard lock(mutex_);
            failure_ = fmt::format("{}: cannot be written: {}. The replies before this are kept.", path_,
                                   error.what());
            changed_.notify_all();
            return;
        }
    }
}

void RunWriter::stop() {
    if (!thread_.joinable()) return;
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
        changed_.notify_all();
    }
    thread_.join();
    tables_->fold_log();
    tables_.reset();
}

void RunWriter::close() {
    stop();
    if (!failure_.empty()) throw std::runtime_error(failure_);
}

}  // namespace isoprobe
