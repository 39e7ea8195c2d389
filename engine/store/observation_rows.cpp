#include "engine/store/observation_rows.h"

#include <deque>
#include <future>
#include <utility>

#include "engine/store/format.h"

namespace isoprobe {
namespace {

constexpr std::int64_t fewest_rows_shared = 50'000;
/// They wait in memory, at about 200 bytes each.
constexpr std::int64_t most_rows_read_ahead = 1'000'000;

Status status_named(std::string_view name) {
    for (const Status known : {Status::Ok, Status::Error, Status::Cached}) {
        if (name == name_of(known)) return known;
    }
    throw std::runtime_error("a reply has an unknown status");
}

ObservationRow observation_in(const sqlite::Statement& row) {
    ObservationRow read{row.integer(0), row.integer(1), row.integer(2),
                        row.integer(3), row.integer(4), row.integer(7)};
    read.is_measured = row.text(20) == name_of(Purpose::Measure);
    read.is_turn = row.text(20) == name_of(Purpose::Turn);
    if (!read.is_measured) read.arm = row.text(21);
    Outcome& outcome = read.outcome;
    outcome.status = status_named(row.text(5));
    const double score = row.real(15);
    if (!(score >= 0 && score <= 1)) throw std::runtime_error("a score is not from 0 to 1");
    outcome.started_us = row.integer(6);
    outcome.duration_us = row.integer(19);
    read.is_throttled = row.integer(17) == 429;
    if (!outcome.ok()) return read;
    read.output = row.integer(8);
    read.tool_calls = row.integer(9);
    read.logprobs = row.integer(10);
    read.served = row.integer(11);
    read.finish_reason = row.text(12);
    read.attributes = row.integer(16);
    outcome.reasoning = static_cast<std::int32_t>(row.integer(22));
    outcome.reply_id = row.is_null(13) ? 0 : std::hash<std::string_view>()(row.text(13));
    outcome.prompt_tokens = row.is_null(14) ? -1 : static_cast<std::int32_t>(row.integer(14));
    outcome.cached_tokens = row.is_null(18) ? -1 : static_cast<std::int32_t>(row.integer(18));
    outcome.score = score == 0 && row.is_null(15) ? -1 : score;
    return read;
}

template <class Take>
void read_rows_between(const sqlite::Database& database, std::int64_t after, std::int64_t last, Take take) {
    sqlite::Statement rows = database.prepare(
        "SELECT id, eval, route, case_index, rollout, status, started_us, error, output, tool_calls, "
        "logprobs, served, finish_reason, reply_id, prompt_tokens, score, attributes, http_status, "
        "cached_tokens, duration_us, purpose, arm, reasoning FROM observations LEFT JOIN scores ON "
        "observation = id WHERE id > ? AND id <= ? AND purpose IN ('measure', 'turn', 'warm-up', "
        "'experiment') ORDER BY id");
    for (rows.with(after, last); rows.next();) {
        ObservationRow row = observation_in(rows);
        // A page that is reached twice would give rows without end.
        if (std::exchange(after, row.id) >= row.id) throw std::runtime_error("its rows are out of order");
        take(std::move(row));
    }
}

}  // namespace

void read_observation_rows(const sqlite::Database& database, const std::string& path, std::int64_t after,
                           const std::function<void(const ObservationRow&)>& take) {
    // Rows are only ever added, so up to this one both connections see the same.
    const std::int64_t last = database.integer("SELECT max(id) FROM observations");
    if (last <= after) return;
    if (last - after < fewest_rows_shared) return read_rows_between(database, after, last, take);
    const std::int64_t middle = last - std::min((last - after) / 2, most_rows_read_ahead);
    std::future<std::deque<ObservationRow>> later = std::async(std::launch::async, [&] {
        std::deque<ObservationRow> rows;
        read_rows_between(sqlite::Database(path), middle, last,
                          [&](ObservationRow row) { rows.push_back(std::move(row)); });
        return rows;
    });
    read_rows_between(database, after, middle, take);
    for (const ObservationRow& row : later.get()) take(row);
}

}  // namespace isoprobe
