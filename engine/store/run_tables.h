#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/store/meanings.h"
#include "engine/store/records.h"
#include "engine/store/run_paths.h"
#include "engine/store/sqlite.h"
#include "engine/store/writer_lock.h"

namespace isoprobe {

/// Opens a run file, and folds in the log that a crash left. Throws InputError for any other file.
sqlite::Database open_run_file(const std::string& path);
/// By its name or its first bytes, so that a damaged run is not reported as a bad suite.
bool is_meant_as_run_file(const std::string& path);
/// Empty if the run has no such entry.
std::string read_meta(const sqlite::Database& database, std::string_view key);

/// All but the id, in the table's order.
inline constexpr const char* observation_columns =
    "eval, route, case_index, rollout, purpose, arm, attempt, status, started_us, first_byte_us, "
    "duration_us, http_status, request, response, response_headers, error, output, tool_calls, reasoning, "
    "logprobs, served, attributes, finish_reason, reply_id, prompt_tokens, completion_tokens, cached_tokens";

/// The writes to a run file, by its one writer. Nothing lasts until `commit`.
class RunTables {
public:
    /// Makes a new file. Throws InputError if it exists or cannot be made.
    RunTables(const std::string& path, const Suite& suite, const RunOrigin& origin);
    /// Opens one that exists. Throws InputError if it has another writer.
    explicit RunTables(const std::string& path);

    void begin() const { database_.execute("BEGIN IMMEDIATE"); }
    void commit() const { database_.execute("COMMIT"); }
    /// Lets readers in while it is written, and makes a commit cheap.
    void keep_log() const;
    /// For many rows in one transaction, whose index of texts is written all over.
    void cache_more_pages() const { database_.execute("PRAGMA cache_size = -98304"); }
    void fold_log() const { database_.become_plain_file(); }

    void insert(const Observation& seen);
    void insert(const Event& event);
    void insert(const Judgement& judgement);
    void insert(const BaselineFinding& finding);
    void insert(const Declaration& declaration);
    void insert(const MeaningVerdicts& verdicts) { add_meanings(database_, verdicts); }

    /// The id of this text, which is stored if it is new.
    std::int64_t body(std::string_view content);
    /// Takes a row of `observation_columns` from another run. `own_body` gives our id for one of its texts.
    void copy_observation(const sqlite::Statement& row, std::int64_t rollout,
                          const std::function<std::int64_t(std::int64_t)>& own_body,
                          std::optional<double> score);

    /// Replaces the suite and its cases' expected values.
    void replace_suite(const Suite& suite);
    void clear_scores(int eval);
    void set_score(int eval, int route, int case_index, int rollout, double score);

private:
    /// Fills a file under another name, so that a kill never leaves a run without its suite.
    static sqlite::Database create(const std::string& path, const Suite& suite, const RunOrigin& origin);
    explicit RunTables(sqlite::Database draft) : database_(std::move(draft)) {}

    std::int64_t find_or_add_body(std::string_view content);
    std::optional<std::int64_t> body_if_any(std::string_view content);
    std::optional<std::int64_t> attributes_if_any(const Attributes& attributes);
    void write_suite(const Suite& suite);

    std::optional<WriterLock> lock_;
    sqlite::Database database_;
    std::vector<std::pair<std::string, std::int64_t>> recent_bodies_{4096};  // short texts, with their ids
    sqlite::Statement set_meta_ = database_.prepare("INSERT OR REPLACE INTO meta VALUES (?, ?)");
    sqlite::Statement find_body_ = database_.prepare("SELECT id FROM bodies WHERE sha256 = ?");
    sqlite::Statement add_body_ = database_.prepare("INSERT INTO bodies VALUES (NULL, ?, ?)");
    sqlite::Statement add_observation_ = database_.prepare(
        "INSERT INTO observations VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
        "?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    sqlite::Statement add_score_ = database_.prepare("INSERT INTO scores VALUES (?, ?)");
    sqlite::Statement set_score_ = database_.prepare(
        "INSERT OR REPLACE INTO scores SELECT id, ? FROM observations WHERE eval = ? AND route = ? AND "
        "case_index = ? AND rollout = ? AND purpose = 'measure' AND status = 'ok'");
};

}  // namespace isoprobe
