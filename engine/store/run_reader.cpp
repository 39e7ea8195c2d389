#include "engine/store/run_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <unordered_map>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/store/run_writer.h"
#include "engine/store/sqlite.h"

namespace isoprobe {
namespace {

bool begins_as_sqlite(const std::string& path) {
    constexpr std::string_view magic = "SQLite format 3";
    std::string start(magic.size(), '\0');
    std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
    return start == magic;
}

sqlite::Database open_run_file(const std::string& path) {
    require_readable(path);
    constexpr const char* remedy = "Name a .isoprobe file that `isoprobe eval` wrote";
    sqlite::Database database(path);
    bool is_ours = false;
    try {
        is_ours = database.integer("PRAGMA application_id") == run_file_application_id;
    } catch (const sqlite::Error&) {
        if (begins_as_sqlite(path)) throw;
    }
    if (!is_ours) throw InputError({path}, "this is not a run file", remedy);
    if (const std::int64_t version = database.integer("PRAGMA user_version"); version > run_file_version) {
        throw InputError({path},
                         fmt::format("its format is version {}, and this isoprobe reads up to {}", version,
                                     run_file_version),
                         "Upgrade isoprobe");
    }
    database.become_plain_file();  // after a crash
    return database;
}

/// Runs `read`, and reports whatever it throws as damage to the file.
template <class Read>
auto reading(const std::string& path, Read read) {
    try {
        return read();
    } catch (const InputError&) {
        throw;
    } catch (const std::exception& error) {
        throw InputError({path}, "the run file is damaged: " + printable(error.what()),
                         "Copy it again from where it was made, with its -wal file if it has one");
    }
}

int index_below(std::int64_t value, std::int64_t limit) {
    if (value < 0 || value >= limit)
        throw std::runtime_error("a row refers to something that is not in its suite");
    return static_cast<int>(value);
}

}  // namespace

class RunReader::Loader {
public:
    explicit Loader(const std::string& path) : database_(open_run_file(path)) {
        Suite suite = decode_suite(meta("suite"));
        read_cases(suite);
        const auto is_empty = [](const Eval& eval) { return eval.cases.empty() || eval.rollouts < 1; };
        if (suite.routes.empty() || suite.evals.empty() || std::ranges::any_of(suite.evals, is_empty)) {
            throw std::runtime_error("its suite is empty");
        }
        run_ = blank_run(std::move(suite));
        run_.path = path;
        run_.created_us = std::stoll(meta("created_us"));
        refresh();
    }

    bool refresh() {
        const auto before = std::pair(last_observation_, last_event_);
        database_.execute("BEGIN");
        for (observations_.with(last_observation_); observations_.next();) read_observation(observations_);
        for (events_.with(last_event_); events_.next();) read_event(events_);
        body_.reset();
        database_.execute("COMMIT");
        return before != std::pair(last_observation_, last_event_);
    }

    const Run& run() const { return run_; }

private:
    using Index = std::unordered_map<std::int64_t, ValueId>;

    std::string meta(std::string_view key) const {
        sqlite::Statement query = database_.prepare("SELECT value FROM meta WHERE key = ?");
        if (!query.with(key).next()) throw std::runtime_error(fmt::format("it has no {}", key));
        return std::string(query.text(0));
    }

    std::string_view body(std::int64_t id) {
        // An absent text must not pass for an empty one: all replies would look the same.
        if (!body_.with(id).next() || body_.is_null(0)) throw std::runtime_error("a text is missing");
        return body_.text(0);
    }

    void read_cases(Suite& suite) {
        sqlite::Statement rows = database_.prepare(
            "SELECT eval, name, messages, expected, fields FROM cases ORDER BY eval, case_index");
        while (rows.next()) {
            Case& each =
                suite.evals[index_below(rows.integer(0), std::ssize(suite.evals))].cases.emplace_back();
            each.name = rows.text(1);
            if (!rows.is_null(2)) each.messages = decode_messages(body(rows.integer(2)));
            if (!rows.is_null(3)) each.expected = body(rows.integer(3));
            if (!rows.is_null(4)) each.row = body(rows.integer(4));
        }
    }

    template <class Value, class Decode>
    ValueId intern(std::int64_t body_id, Index& index, std::vector<Value>& values, Decode decode) {
        if (body_id == 0) return 0;
        const auto [entry, is_new] = index.try_emplace(body_id, static_cast<ValueId>(values.size()));
        if (is_new) values.push_back(decode(body(body_id)));
        return entry->second;
    }

    ValueId text_of(std::int64_t body_id) { return intern(body_id, text_index_, run_.texts, repair_utf8); }

    ValueId word_of(std::string_view word) {
        const auto [entry, is_new] =
            words_.try_emplace(std::string(word), static_cast<ValueId>(run_.texts.size()));
        if (is_new) run_.texts.push_back(repair_utf8(word));
        return entry->second;
    }

    void read_observation(const sqlite::Statement& row) {
        last_observation_ = row.integer(0);
        std::vector<Grid>& grids = run_.grids[index_below(row.integer(1), std::ssize(run_.grids))];
        Grid& grid = grids[index_below(row.integer(2), std::ssize(grids))];
        Outcome& outcome = grid.cells[grid.index(index_below(row.integer(3), grid.cases),
                                                 index_below(row.integer(4), grid.rollouts))];
        ++outcome.attempts;
        if (outcome.ok()) return;
        const std::string_view status = row.text(5);
        for (const Status known : {Status::Ok, Status::Error, Status::Cached}) {
            if (status == name_of(known)) outcome.status = known;
        }
        outcome.started_us = row.integer(6);
        outcome.error = text_of(row.integer(7));
        if (!outcome.ok()) return;
        outcome.text = text_of(row.integer(8));
        outcome.tool_calls = text_of(row.integer(9));
        outcome.logprobs = intern(row.integer(10), logprobs_index_, run_.logprobs, decode_logprobs);
        outcome.served = intern(row.integer(11), attributes_index_, run_.attributes, decode_attributes);
        outcome.finish_reason = word_of(row.text(12));
        outcome.reply_id = row.is_null(13) ? 0 : std::hash<std::string_view>()(row.text(13));
        outcome.prompt_tokens = row.is_null(14) ? -1 : static_cast<std::int32_t>(row.integer(14));
        if (row.is_null(15) && run_.suite->evals[row.integer(1)].is_scored())
            throw std::runtime_error("a reply has no score");
        outcome.score = row.real(15);
    }

    void read_event(const sqlite::Statement& row) {
        last_event_ = row.integer(0);
        const auto is = [&](Event::Kind kind) { return row.text(2) == name_of(kind); };
        const auto fate = [&]() -> RouteFate& {
            return run_.fates[index_below(row.integer(1), std::ssize(run_.fates))];
        };
        if (is(Event::Kind::RouteSkipped)) fate().skipped = true;
        if (is(Event::Kind::RouteStopped)) fate().stopped = row.text(3);
        if (is(Event::Kind::RunFinished)) run_.state = RunState::Finished;
        if (is(Event::Kind::RunCancelled)) run_.state = RunState::Cancelled;
    }

    sqlite::Database database_;
    sqlite::Statement body_ = database_.prepare("SELECT content FROM bodies WHERE id = ?");
    sqlite::Statement observations_ = database_.prepare(
        "SELECT id, eval, route, case_index, rollout, status, started_us, error, output, tool_calls, "
        "logprobs, served, "
        "finish_reason, reply_id, prompt_tokens, score FROM observations LEFT JOIN scores ON observation = "
        "id "
        "WHERE id > ? AND purpose = 'measure' ORDER BY id");
    sqlite::Statement events_ =
        database_.prepare("SELECT id, route, kind, detail FROM events WHERE id > ? ORDER BY id");
    Run run_;
    Index text_index_, logprobs_index_, attributes_index_;
    std::unordered_map<std::string, ValueId> words_;
    std::int64_t last_observation_ = 0;
    std::int64_t last_event_ = 0;
};

RunReader::RunReader(const std::string& path)
    : loader_(reading(path, [&] { return std::make_unique<Loader>(path); })) {}

RunReader::~RunReader() = default;

bool RunReader::refresh() {
    return reading(run().path, [&] { return loader_->refresh(); });
}

const Run& RunReader::run() const {
    return loader_->run();
}

bool is_meant_as_run_file(const std::string& path) {
    return path.ends_with(".isoprobe") || begins_as_sqlite(path);
}

}  // namespace isoprobe
