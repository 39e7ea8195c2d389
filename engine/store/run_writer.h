#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include "engine/store/records.h"

namespace isoprobe {

class RunTables;

/// Writes a run file on a thread of its own, committing what has arrived ten times a second.
class RunWriter {
public:
    /// Throws InputError if `path` exists or cannot be made.
    RunWriter(const std::string& path, const Suite& suite, const RunOrigin& origin = {});
    /// Goes on with one that exists. Throws InputError if it has another writer.
    explicit RunWriter(const std::string& path);
    ~RunWriter();

    using Record = std::variant<Observation, Event, Declaration>;
    /// Throws if an earlier write failed. Waits while the disk is far behind.
    void add(Record record);
    /// Writes what is left and leaves one plain file. Throws if anything could not be written.
    void close();

private:
    void write_until_closed();
    void stop();

    std::string path_;
    std::unique_ptr<RunTables> tables_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<Record> queue_;
    std::size_t queued_bytes_ = 0;
    std::string failure_;
    bool closing_ = false;
    std::thread thread_;
};

}  // namespace isoprobe
