#include "engine/store/run_writer.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/store/sqlite.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_queued = 2048;

sqlite::Database create_database(const std::string& path) {
    std::error_code reported_below;
    std::filesystem::create_directories(std::filesystem::path(path).parent_path(), reported_below);
    if (!FileDescriptor(open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666)).is_open()) {
        const std::string reason = system_error_text();
        RunWriter::require_unused(path);
        throw InputError({path}, "cannot be created: " + reason, "Name another file with --out");
    }
    sqlite::Database database(path);
    database.execute(
        fmt::format("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; BEGIN;"
                    "PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
                    run_file_application_id, run_file_version, run_file_schema));
    return database;
}

template <class T>
std::optional<T> unless_empty(const T& value) {
    return value == T() ? std::nullopt : std::optional(value);
}

}  // namespace

std::string_view name_of(Event::Kind kind) {
    switch (kind) {
        case Event::Kind::RunnerReady: return "runner-ready";
        case Event::Kind::RouteSkipped: return "route-skipped";
        case Event::Kind::RouteStopped: return "route-stopped";
        case Event::Kind::RunFinished: return "run-finished";
        case Event::Kind::RunCancelled: return "run-cancelled";
    }
    return "";
}

class RunWriter::Tables {
public:
    Tables(const std::string& path, const Suite& suite, std::uint64_t seed,
           const std::vector<int>& skipped_routes)
        : database_(create_database(path)) {
        sqlite::Statement add_meta = database_.prepare("INSERT INTO meta VALUES (?, ?)");
        add_meta.run("run_id", random_hex(16));
        add_meta.run("created_us", std::to_string(now_microseconds()));
        add_meta.run("isoprobe_version", ISOPROBE_VERSION);
        add_meta.run("seed", std::to_string(seed));
        add_meta.run("suite", encode_suite(suite));
        sqlite::Statement add_case = database_.prepare("INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?)");
        for (int eval = 0; eval < std::ssize(suite.evals); ++eval) {
            int index = 0;
            for (const Case& each : suite.evals[eval].cases) {
                add_case.run(eval, index++, each.name, body(encode_messages(each.messages)),
                             each.expected ? std::optional(body(*each.expected)) : std::nullopt,
                             body_if_any(each.row));
            }
        }
        for (const int route : skipped_routes) insert(Event{Event::Kind::RouteSkipped, route, ""});
        database_.execute("COMMIT");
    }

    void write(const std::vector<Record>& records) {
        database_.execute("BEGIN");
        for (const Record& record : records) std::visit([this](const auto& each) { insert(each); }, record);
        database_.execute("COMMIT");
    }

    void fold_log() const { database_.become_plain_file(); }

private:
    std::int64_t body(std::string_view content) {
        const std::string hash = Digest().add(content).finish();
        if (find_body_.with(sqlite::Blob{hash}).next()) {
            const std::int64_t id = find_body_.integer(0);
            find_body_.reset();
            return id;
        }
        add_body_.run(sqlite::Blob{hash}, sqlite::Blob{content});
        return database_.last_row_id();
    }

    std::optional<std::int64_t> body_if_any(std::string_view content) {
        return content.empty() ? std::nullopt : std::optional(body(content));
    }

    std::optional<std::int64_t> attributes_if_any(const Attributes& attributes) {
        return attributes.empty() ? std::nullopt : std::optional(body(encode_attributes(attributes)));
    }

    void insert(const Observation& seen) {
        const Reply& reply = seen.reply;
        const auto output = seen.status == Status::Error ? std::nullopt : std::optional(body(reply.text));
        add_observation_.run(seen.eval, seen.route, seen.case_index, seen.rollout, seen.attempt,
                             name_of(seen.status), seen.started_us, unless_empty(seen.first_byte_us),
                             seen.duration_us, unless_empty(seen.response.status), body_if_any(seen.request),
                             body_if_any(seen.response.body), attributes_if_any(seen.response.headers),
                             body_if_any(seen.error), output, body_if_any(reply.tool_calls),
                             body_if_any(reply.reasoning), body_if_any(encode_logprobs(reply.logprobs)),
                             attributes_if_any(reply.served), unless_empty(reply.finish_reason),
                             unless_empty(reply.id), reply.prompt_tokens, reply.completion_tokens,
                             reply.cached_tokens);
        if (seen.score) add_score_.run(database_.last_row_id(), *seen.score);
    }

    void insert(const Event& event) {
        add_event_.run(now_microseconds(), event.route, name_of(event.kind), event.detail);
    }

    sqlite::Database database_;
    sqlite::Statement find_body_ = database_.prepare("SELECT id FROM bodies WHERE sha256 = ?");
    sqlite::Statement add_body_ = database_.prepare("INSERT INTO bodies VALUES (NULL, ?, ?)");
    sqlite::Statement add_observation_ = database_.prepare(
        "INSERT INTO observations VALUES (NULL, ?, ?, ?, ?, 'measure', '', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
        "?, ?, ?, ?, ?, ?, ?, ?, ?)");
    sqlite::Statement add_score_ = database_.prepare("INSERT INTO scores VALUES (?, ?)");
    sqlite::Statement add_event_ = database_.prepare("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)");
};

RunWriter::RunWriter(const std::string& path, const Suite& suite, std::uint64_t seed,
                     const std::vector<int>& skipped_routes)
    : path_(path),
      tables_(std::make_unique<Tables>(path, suite, seed, skipped_routes)),
      thread_([this] { write_until_closed(); }) {}

RunWriter::~RunWriter() {
    stop();
}

void RunWriter::require_unused(const std::string& path) {
    if (std::error_code unknown; std::filesystem::exists(path, unknown)) {
        throw InputError({path}, "this file exists, and a run is never overwritten",
                         "Name another, or delete it");
    }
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
            tables_->write(records);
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
