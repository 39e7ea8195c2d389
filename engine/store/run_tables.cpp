#include "engine/store/run_tables.h"

#include <fmt/format.h>

#include <filesystem>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/store/soundness.h"

namespace isoprobe {
namespace {

const std::string& if_readable(const std::string& path) {
    require_readable(path);
    return path;
}

template <class T>
std::optional<T> unless_empty(const T& value) {
    return value == T() ? std::nullopt : std::optional(value);
}

}  // namespace

std::string read_meta(const sqlite::Database& database, std::string_view key) {
    sqlite::Statement query = database.prepare("SELECT value FROM meta WHERE key = ?");
    return query.with(key).next() ? std::string(query.text(0)) : "";
}

bool is_meant_as_run_file(const std::string& path) {
    return path.ends_with(".isoprobe") || sqlite::is_database(path);
}

sqlite::Database open_run_file(const std::string& path) try {
    require_readable(path);
    std::optional<sqlite::Database> database;
    if (!sqlite::is_database(path) ||
        database.emplace(path).integer("PRAGMA application_id") != run_file_application_id) {
        throw InputError({path}, "this is not a run file",
                         "Name a .isoprobe file that `isoprobe eval` or `isoprobe import` wrote");
    }
    if (const std::int64_t version = database->integer("PRAGMA user_version"); version > run_file_version) {
        throw InputError({path},
                         fmt::format("its format is version {}, and this isoprobe reads up to {}", version,
                                     run_file_version),
                         "Upgrade isoprobe");
    }
    database->become_plain_file();
    WriterLock::tidy(path);
    require_sound_layout(*database, path);
    return std::move(*database);
} catch (const sqlite::Error& error) {
    refuse_damaged_run(path, error.what());
}

sqlite::Database RunTables::create(const std::string& path, const Suite& suite, const RunOrigin& origin) {
    require_unused(path);
    const std::string draft_path = begin_draft(path);
    try {
        sqlite::Database database(draft_path);
        database.execute(fmt::format(
            "PRAGMA journal_mode = OFF; BEGIN; PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
            run_file_application_id, run_file_version, run_file_schema));
        RunTables draft(std::move(database));
        draft.set_meta_.run("run_id", random_hex(16));
        draft.set_meta_.run("created_us", std::to_string(now_microseconds()));
        draft.set_meta_.run("isoprobe_version", ISOPROBE_VERSION);
        for (const auto& [key, value] : origin.meta) draft.set_meta_.run(key, value);
        draft.write_suite(suite);
        for (const int route : origin.skipped_routes)
            draft.insert(Event{Event::Kind::RouteSkipped, route, ""});
        draft.insert(declare_checks(suite, origin.skipped_routes, origin.baseline));
        draft.commit();
    } catch (const sqlite::Error& error) {
        std::filesystem::remove(draft_path);
        throw InputError({path}, std::string("cannot be created: ") + error.what(),
                         "If the disk is full, make room and try again; or name another file with --out");
    }
    publish_draft(draft_path, path);
    return sqlite::Database(path);
}

RunTables::RunTables(const std::string& path, const Suite& suite, const RunOrigin& origin)
    : lock_(with_its_folder(path)), database_(create(path, suite, origin)) {
    keep_log();
}

RunTables::RunTables(const std::string& path)
    : lock_(with_its_folder(if_readable(path))), database_(open_run_file(path)) {}

void RunTables::keep_log() const {
    // Shards lie on shared storage, where the log's shared memory does not work. With a rollback journal
    // instead, a commit must wait for each reader, and a large run takes long to read.
    if (!read_meta(database_, "shard").empty())
        return database_.execute("PRAGMA cache_size = -16000; PRAGMA busy_timeout = 600000");
    // Each new body dirties a random page of the index of hashes. With SQLite's usual 2 MB of cache and 4 MB
    // of log, every commit of a fast run would end in a checkpoint.
    database_.execute(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16000; PRAGMA "
        "wal_autocheckpoint = 16000");
}

void RunTables::write_suite(const Suite& suite) {
    set_meta_.run("suite", encode_suite(suite));
    sqlite::Statement set_case = database_.prepare("INSERT OR REPLACE INTO cases VALUES (?, ?, ?, ?, ?, ?)");
    for (int eval = 0; eval < std::ssize(suite.evals); ++eval) {
        int index = 0;
        for (const Case& each : suite.evals[eval].cases) {
            set_case.run(eval, index++, each.name, body(encode_messages(each.messages)),
                         each.expected ? std::optional(body(*each.expected)) : std::nullopt,
                         body_if_any(each.row));
        }
    }
}

void RunTables::replace_suite(const Suite& suite) {
    // The event keeps the suite as it was.
    database_.prepare("INSERT INTO events SELECT NULL, ?, NULL, ?, value FROM meta WHERE key = 'suite'")
        .run(now_microseconds(), name_of(Event::Kind::Scored));
    const std::string before = read_meta(database_, "suite");
    write_suite(suite);
    // Receipts cover the routes as they were first stored, however much of them would be hidden now.
    database_
        .prepare(
            "UPDATE meta SET value = json_set(value, '$.routes', json(json_extract(?, '$.routes'))) WHERE "
            "key = 'suite'")
        .run(before);
}

void RunTables::clear_scores(int eval) {
    database_.prepare("DELETE FROM scores WHERE observation IN (SELECT id FROM observations WHERE eval = ?)")
        .run(eval);
    database_.prepare("DELETE FROM judgements WHERE eval = ?").run(eval);
}

void RunTables::set_score(int eval, int route, int case_index, int rollout, double score) {
    set_score_.run(score, eval, route, case_index, rollout);
}

std::int64_t RunTables::body(std::string_view content) {
    // Most texts come again in every rollout, and then need neither a hash nor a look in the index.
    constexpr std::size_t longest_kept = 1024;
    if (content.size() > longest_kept) return find_or_add_body(content);
    auto& [text, id] = recent_bodies_[std::hash<std::string_view>()(content) % recent_bodies_.size()];
    if (id != 0 && text == content) return id;
    id = find_or_add_body(content);
    text = content;
    return id;
}

std::int64_t RunTables::find_or_add_body(std::string_view content) {
    const std::string hash = Digest().add(content).finish();
    if (find_body_.with(sqlite::Blob{hash}).next()) {
        const std::int64_t id = find_body_.integer(0);
        find_body_.reset();
        return id;
    }
    add_body_.run(sqlite::Blob{hash}, sqlite::Blob{content});
    return database_.last_row_id();
}

std::optional<std::int64_t> RunTables::body_if_any(std::string_view content) {
    return content.empty() ? std::nullopt : std::optional(body(content));
}

std::optional<std::int64_t> RunTables::attributes_if_any(const Attributes& attributes) {
    return attributes.empty() ? std::nullopt : std::optional(body(encode_attributes(attributes)));
}

void RunTables::insert(const Observation& seen) {
    for (const Observation& turn : seen.turns) insert(turn);
    const Reply& reply = seen.reply;
    const auto output =
        seen.status == Status::Error || !seen.has_output ? std::nullopt : std::optional(body(reply.text));
    add_observation_.run(
        seen.eval, seen.route, seen.case_index, seen.rollout, name_of(seen.purpose), seen.arm, seen.attempt,
        name_of(seen.status), unless_empty(seen.started_us), unless_empty(seen.first_byte_us),
        unless_empty(seen.duration_us), unless_empty(seen.response.status), body_if_any(seen.request),
        body_if_any(seen.response.body), attributes_if_any(seen.response.headers), body_if_any(seen.error),
        output, body_if_any(reply.tool_calls), body_if_any(reply.reasoning),
        body_if_any(encode_logprobs(reply.logprobs)), attributes_if_any(reply.served),
        attributes_if_any(seen.attributes), unless_empty(reply.finish_reason), unless_empty(reply.id),
        reply.prompt_tokens, reply.completion_tokens, reply.cached_tokens);
    if (seen.score) add_score_.run(database_.last_row_id(), *seen.score);
}

void RunTables::copy_observation(const sqlite::Statement& row, std::int64_t rollout,
                                 const std::function<std::int64_t(std::int64_t)>& own_body,
                                 std::optional<double> score) {
    const auto number = [&](int at) {
        return row.is_null(at) ? std::nullopt : std::optional(row.integer(at));
    };
    const auto word = [&](int at) { return row.is_null(at) ? std::nullopt : std::optional(row.text(at)); };
    const auto text = [&](int at) {
        return row.is_null(at) ? std::nullopt : std::optional(own_body(row.integer(at)));
    };
    add_observation_.run(number(0), number(1), number(2), rollout, word(4), word(5), number(6), word(7),
                         number(8), number(9), number(10), number(11), text(12), text(13), text(14), text(15),
                         text(16), text(17), text(18), text(19), text(20), text(21), word(22), word(23),
                         number(24), number(25), number(26));
    if (score) add_score_.run(database_.last_row_id(), *score);
}

void RunTables::insert(const Event& event) {
    database_.prepare("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)")
        .run(now_microseconds(), event.route, name_of(event.kind), event.detail);
}

void RunTables::insert(const BaselineFinding& finding) {
    const Attributes detail{
        {"eval", std::to_string(finding.eval)}, {"verdict", finding.verdict}, {"reason", finding.reason}};
    insert(Event{Event::Kind::Baseline, finding.route, encode_attributes(detail)});
}

void RunTables::insert(const Declaration& declaration) {
    insert(Event{Event::Kind::Checks, std::nullopt, encode_declaration(declaration)});
}

void RunTables::insert(const Judgement& judgement) {
    database_.prepare("INSERT INTO judgements VALUES (?, ?, ?, ?, ?)")
        .run(judgement.eval, judgement.case_index, body(judgement.output), body(judgement.reply),
             judgement.verdict);
}

}  // namespace isoprobe
