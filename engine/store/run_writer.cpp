#include "engine/store/run_writer.h"

#include <fmt/format.h>

#include "engine/store/run_tables.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_queued_bytes = 4U << 20U;
constexpr std::chrono::milliseconds commit_interval(100);

std::size_t weight_of(const RunWriter::Record& record) {
    constexpr std::size_t fixed_part = 2048;
    const auto* seen = std::get_if<Observation>(&record);
    if (seen == nullptr) return fixed_part;
    const auto own_weight = [](const Observation& each) {
        return fixed_part + each.request.size() + 2 * each.response.body.size();
    };
    std::size_t weight = own_weight(*seen);
    for (const Observation& turn : seen->turns) weight += own_weight(turn);
    return weight;
}

std::unique_ptr<RunTables> reopened(const std::string& path) {
    auto tables = std::make_unique<RunTables>(path);
    tables->keep_log();
    return tables;
}

}  // namespace

RunWriter::RunWriter(const std::string& path, const Suite& suite, const RunOrigin& origin)
    : path_(path),
      tables_(std::make_unique<RunTables>(path, suite, origin)),
      thread_([this] { write_until_closed(); }) {}

RunWriter::RunWriter(const std::string& path)
    : path_(path), tables_(reopened(path)), thread_([this] { write_until_closed(); }) {}

RunWriter::~RunWriter() {
    stop();
}

void RunWriter::add(Record record) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return queued_bytes_ < most_queued_bytes || !failure_.empty(); });
    if (!failure_.empty()) throw std::runtime_error(failure_);
    queued_bytes_ += weight_of(record);
    queue_.push_back(std::move(record));
    if (queued_bytes_ >= most_queued_bytes) changed_.notify_all();
}

void RunWriter::write_until_closed() {
    for (std::vector<Record> records;; records.clear()) {
        {
            std::unique_lock lock(mutex_);
            changed_.wait_for(lock, commit_interval,
                              [&] { return queued_bytes_ >= most_queued_bytes || closing_; });
            if (queue_.empty() && closing_) return;
            if (queue_.empty()) continue;
            queued_bytes_ = 0;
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
            failure_ = fmt::format(
                "{}: cannot be written: {}. The replies before this are kept; make room, and go on with "
                "--resume.",
                path_, error.what());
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
