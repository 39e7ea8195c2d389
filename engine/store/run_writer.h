#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include "engine/providers/reply.h"
#include "engine/store/format.h"
#include "engine/suite/suite.h"

namespace isoprobe {

/// One attempt at one (eval, route, case, rollout).
struct Observation {
    int eval = 0;
    int route = 0;
    int case_index = 0;
    int rollout = 0;
    int attempt = 1;
    Status status = Status::Ok;
    std::int64_t started_us = 0;
    std::int64_t first_byte_us = 0;
    std::int64_t duration_us = 0;
    std::string request;
    HttpResponse response;
    std::string error;  ///< why it failed, or the sign that it was cached
    Reply reply;
    std::optional<double> score;
};

struct Event {
    enum class Kind { RunnerReady, RouteSkipped, RouteStopped, RunFinished, RunCancelled };
    Kind kind;
    std::optional<int> route;
    std::string detail;
};
std::string_view name_of(Event::Kind kind);

/// Writes a new run file on a thread of its own, committing whatever has arrived as soon as it can.
class RunWriter {
public:
    /// Throws InputError if `path` exists or cannot be made.
    RunWriter(const std::string& path, const Suite& suite, std::uint64_t seed,
              const std::vector<int>& skipped_routes = {});
    ~RunWriter();

    /// Throws the same error early, before work that would be wasted.
    static void require_unused(const std::string& path);

    using Record = std::variant<Observation, Event>;
    /// Throws if an earlier write failed. Waits while the disk is far behind.
    void add(Record record);
    /// Writes what is left and leaves one plain file. Throws if anything could not be written.
    void close();

private:
    class Tables;
    void write_until_closed();
    void stop();

    std::string path_;
    std::unique_ptr<Tables> tables_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<Record> queue_;
    std::string failure_;
    bool closing_ = false;
    std::thread thread_;
};

}  // namespace isoprobe
