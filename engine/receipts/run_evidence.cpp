#include "engine/receipts/run_evidence.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/schedule/canaries.h"
#include "engine/store/run_tables.h"

namespace isoprobe {
namespace {

// Stored receipts depend on these columns and their order.
constexpr const char* plain_columns =
    "eval, route, case_index, rollout, purpose, arm, attempt, status, started_us, first_byte_us, "
    "duration_us, http_status, finish_reason, reply_id, prompt_tokens, completion_tokens, cached_tokens";
constexpr const char* text_columns =
    "request, response, response_headers, error, output, tool_calls, reasoning, logprobs, served, attributes";
constexpr int route_column = 1, started_column = 8, first_text_column = 17, column_count = 27;

/// Most rows share their texts with a neighbour; a fixed table keeps the memory flat.
class TextHashes {
public:
    explicit TextHashes(const sqlite::Database& database)
        : query_(database.prepare("SELECT sha256 FROM bodies WHERE id = ?")) {}

    const std::string& of(std::int64_t body) {
        auto& [known, hash] = recent_[static_cast<std::uint64_t>(body) % recent_.size()];
        if (known != body) hash = query_.with(body).next() ? to_hex(query_.text(0)) : "";
        known = body;
        return hash;
    }

private:
    sqlite::Statement query_;
    std::vector<std::pair<std::int64_t, std::string>> recent_{16384};
};

std::string line_of(const sqlite::Statement& row, TextHashes& hashes) {
    std::string line;
    for (int column = 0; column < column_count; ++column) {
        if (row.is_null(column)) {
            line += '-';
        } else {
            add_field(line, column < first_text_column ? row.text(column) : hashes.of(row.integer(column)));
        }
    }
    return line + '\n';
}

}  // namespace

RunEvidence::RunEvidence(const std::string& path) : database_(open_run_file(path)) {
    try {
        suite_ = decode_suite(meta("suite"));
    } catch (const std::exception& error) {
        throw InputError({path}, "the run file is damaged: " + printable(error.what()), "Copy it again");
    }
}

std::string RunEvidence::meta(const std::string& key) const {
    sqlite::Statement value = database_.prepare("SELECT value FROM meta WHERE key = ?");
    if (!value.with(key).next()) return "";
    return std::string(value.text(0));
}

ObservationDigests RunEvidence::digest(std::int64_t most) const {
    ObservationDigests found{{}, std::vector<RowsDigest>(suite_.routes.size())};
    Digest all;
    std::vector<Digest> by_route(suite_.routes.size());
    TextHashes hashes(database_);
    sqlite::Statement rows = database_.prepare(
        fmt::format("SELECT {}, {} FROM observations ORDER BY id LIMIT ?", plain_columns, text_columns));
    for (rows.with(most); rows.next();) {
        const std::int64_t route = rows.integer(route_column);
        if (const std::int64_t time = rows.integer(started_column); time > 0) {
            found.first_us = found.first_us == 0 ? time : std::min(found.first_us, time);
            found.last_us = std::max(found.last_us, time);
        }
        const std::string line = line_of(rows, hashes);
        all.add(line);
        ++found.all.count;
        if (route < 0 || route >= std::ssize(by_route)) continue;
        by_route[route].add(line);
        ++found.routes[route].count;
    }
    found.all.digest = to_hex(all.finish());
    for (std::size_t route = 0; route < by_route.size(); ++route)
        found.routes[route].digest = to_hex(by_route[route].finish());
    return found;
}

std::string RunEvidence::layout_digest() const {
    std::string names;
    for (const Route& route : suite_.routes) {
        for (const std::string& field : {route.name, route.region, route.url, route.model})
            add_field(names, field);
    }
    names += '\n';
    for (const Eval& eval : suite_.evals) add_field(names, eval.name);
    Digest digest;
    digest.add(names + '\n');
    sqlite::Statement cases = database_.prepare(
        "SELECT eval, case_index, name, lower(hex(sha256)) FROM cases LEFT JOIN bodies ON bodies.id = "
        "messages ORDER BY eval, case_index");
    while (cases.next()) {
        std::string line;
        for (int column = 0; column < 4; ++column) add_field(line, cases.text(column));
        digest.add(line + '\n');
    }
    return to_hex(digest.finish());
}

std::string RunEvidence::place_of_text(std::int64_t body) const {
    sqlite::Statement user = database_.prepare(
        fmt::format("SELECT observations.id, route, name, rollout FROM observations LEFT JOIN cases "
                    "USING (eval, case_index) WHERE ? IN ({}) LIMIT 1",
                    text_columns));
    if (!user.with(body).next()) return fmt::format("text {}", body);
    const auto route = static_cast<std::uint64_t>(user.integer(1));
    return fmt::format("a text of observation {} (route {}, case {}, rollout {})", user.integer(0),
                       route < suite_.routes.size() ? suite_.routes[route].name : "unknown",
                       in_quotes(user.text(2)), user.integer(3));
}

TextCheck RunEvidence::check_texts() const {
    constexpr std::size_t most_named = 5;
    TextCheck check;
    for (auto rows = database_.prepare("SELECT id, sha256, content FROM bodies"); rows.next();) {
        if (rows.is_null(2)) {
            ++check.redacted;
        } else if (check.edited.size() < most_named && Digest().add(rows.text(2)).finish() != rows.text(1)) {
            check.edited.push_back(place_of_text(rows.integer(0)));
        }
    }
    return check;
}

CanaryReplies RunEvidence::canaries(int route) const {
    std::map<int, std::vector<std::string>> by_prompt;
    for (const Request& ask : canary_requests()) by_prompt[ask.slot.case_index];
    sqlite::Statement rows = database_.prepare(
        "SELECT case_index, sha256 FROM observations JOIN bodies ON bodies.id = output WHERE route = ? AND "
        "eval = 0 AND rollout IN (0, 1) AND purpose = 'canary' AND status = 'ok' AND length(content) > 0 "
        "ORDER BY rollout");
    for (rows.with(route); rows.next();)
        by_prompt[static_cast<int>(rows.integer(0))].emplace_back(rows.text(1));
    Digest digest;
    bool all_twice = true;
    bool all_equal = true;
    for (const auto& [prompt, replies] : by_prompt) {
        if (replies.empty()) return {};
        digest.add(replies.front());
        all_twice = all_twice && replies.size() > 1;
        all_equal = all_equal && replies.front() == replies.back();
    }
    return {to_hex(digest.finish()), all_twice || !all_equal ? std::optional(all_equal) : std::nullopt};
}

std::string RunEvidence::server_health(int route) const {
    sqlite::Statement event =
        database_.prepare("SELECT detail FROM events WHERE route = ? AND kind = ? ORDER BY id DESC");
    return event.with(route, name_of(Event::Kind::RunnerReady)).next() ? std::string(event.text(0)) : "";
}

std::vector<std::string> RunEvidence::envelopes() const {
    std::vector<std::string> found;
    if (database_.integer("SELECT count(*) FROM sqlite_schema WHERE name = 'receipts'") == 0) return found;
    for (auto rows = database_.prepare("SELECT envelope FROM receipts ORDER BY id"); rows.next();)
        found.emplace_back(rows.text(0));
    return found;
}

std::vector<SignedTest> RunEvidence::tests() const {
    std::vector<SignedTest> found;
    for (const std::string& envelope : envelopes()) {
        if (Receipt receipt = read_receipt(envelope); receipt.kind == receipt_kind::test)
            found.insert(found.begin(), read_test(std::move(receipt)));
    }
    return found;
}

void RunEvidence::store(const std::vector<Receipt>& receipts) const {
    database_.execute(
        "BEGIN IMMEDIATE; CREATE TABLE IF NOT EXISTS receipts "
        "(id INTEGER PRIMARY KEY, kind TEXT NOT NULL, envelope TEXT NOT NULL)");
    for (const Receipt& receipt : receipts)
        database_.prepare("INSERT INTO receipts VALUES (NULL, ?, ?)").run(receipt.kind, receipt.envelope);
    database_.execute("COMMIT");
}

}  // namespace isoprobe
