#include "engine/receipts/ledger.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/files.h"

namespace isoprobe {
namespace {

constexpr int ledger_application_id = 0x69736f6c;  // "isol"
constexpr int ledger_version = 1;
constexpr const char* ledger_schema = R"sql(
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE receipts (
    id        INTEGER PRIMARY KEY,
    kind      TEXT NOT NULL,
    link      INTEGER UNIQUE,  -- a test receipt's place in the chain, from 1
    digest    TEXT NOT NULL,
    function  TEXT NOT NULL,
    suite     TEXT NOT NULL,
    test_us   INTEGER,         -- only of a test planned as complete
    signed_us INTEGER NOT NULL,
    run_path  TEXT NOT NULL,   -- from the folder of the ledger
    envelope  TEXT NOT NULL
);
CREATE INDEX by_time ON receipts (kind, signed_us, link);
CREATE INDEX by_suite ON receipts (suite, test_us) WHERE test_us IS NOT NULL;
CREATE INDEX by_function ON receipts (function, test_us) WHERE test_us IS NOT NULL;
CREATE TRIGGER receipts_keep_values BEFORE UPDATE ON receipts
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER receipts_keep_rows BEFORE DELETE ON receipts
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
)sql";

sqlite::Statement select_rows(const sqlite::Database& database, const std::string& which) {
    return database.prepare("SELECT envelope, kind, digest, run_path, link, signed_us FROM receipts " +
                            which);
}

LedgerRow row_of(const sqlite::Statement& row) {
    return {std::string(row.text(0)), std::string(row.text(1)), std::string(row.text(2)),
            std::string(row.text(3)), row.integer(4),           row.integer(5)};
}

std::string newest_first(const std::string& column) {
    return "WHERE " + column + " = ? AND test_us IS NOT NULL ORDER BY test_us DESC, id DESC";
}

const std::string& existing(const std::string& path, Ledger::Access access) {
    if (access == Ledger::Access::Append) {
        make_private_folder(std::filesystem::path(path).parent_path());
        // Only a new file is opened here: closing a descriptor drops this process's locks on its file.
        const FileDescriptor file(open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666));
        if (!file.is_open() && errno != EEXIST)
            throw InputError({path}, "cannot be made: " + system_error_text(),
                             "Check the folder's permissions");
    }
    require_readable(path);
    return path;
}

SignedTest read_link(const sqlite::Statement& row) try {
    return read_test(read_receipt(std::string(row.text(0))));
} catch (const DamagedReceipt& error) {
    throw DamagedReceipt(fmt::format("link {} cannot be read: {}", row.integer(4), error.what()));
}

}  // namespace

std::string ledger_path(const std::string& suite_path) {
    return std::filesystem::path(suite_path).parent_path() / ".isoprobe" / ledger_name;
}

bool is_ledger(const std::string& path) {
    try {
        return sqlite::Database(path).integer("PRAGMA application_id") == ledger_application_id;
    } catch (const sqlite::Error&) {
        return std::filesystem::path(path).filename() == ledger_name;
    }
}

Ledger::Ledger(const std::string& path, Access access)
    : folder_(std::filesystem::absolute(path).parent_path()), database_(existing(path, access)) {
    if (access == Access::Append) {
        database_.execute("PRAGMA busy_timeout = 60000; BEGIN IMMEDIATE");
        if (database_.integer("SELECT count(*) FROM sqlite_schema") == 0) {
            database_.execute(
                fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}"
                            "INSERT INTO meta VALUES ('id', '{}')",
                            ledger_application_id, ledger_version, ledger_schema, random_hex(16)));
        }
        database_.execute("COMMIT");
    }
    if (database_.integer("PRAGMA application_id") != ledger_application_id)
        throw InputError({path}, "this is not a ledger", "Move it away, and the next test starts a new one");
    if (const std::int64_t version = database_.integer("PRAGMA user_version"); version > ledger_version) {
        throw InputError({path},
                         fmt::format("the ledger's format is {}, and this isoprobe reads up to {}", version,
                                     ledger_version),
                         "Upgrade isoprobe");
    }
}

void Ledger::insert(const Receipt& receipt, const std::string& run_path) {
    std::optional<std::int64_t> link, test_us;
    if (receipt.kind == receipt_kind::test) {
        const TestRecord record = read_test(receipt).record;
        link = record.link.number;
        if (record.complete) test_us = to_microseconds(record.test_epoch);
    }
    database_.prepare("INSERT INTO receipts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
        .run(receipt.kind, link, receipt.digest, receipt.heading.function, receipt.heading.suite_digest,
             test_us, to_microseconds(receipt.heading.signed_epoch), run_path, receipt.envelope);
}

void Ledger::append_run(const std::string& run_path,
                        const std::function<std::vector<Receipt>(ChainLink)>& make) {
    database_.execute("BEGIN IMMEDIATE");
    ChainLink next{"", 1};
    if (auto id = database_.prepare("SELECT value FROM meta WHERE key = 'id'"); id.next())
        next.ledger = id.text(0);
    if (auto last = select_rows(database_, "WHERE link IS NOT NULL ORDER BY link DESC"); last.next())
        next = {next.ledger, last.integer(4) + 1, std::string(last.text(2))};
    for (const Receipt& receipt : make(next))
        insert(receipt, std::filesystem::proximate(std::filesystem::absolute(run_path), folder_));
    database_.execute("COMMIT");
}

void Ledger::append(const Receipt& acceptance) {
    insert(acceptance, "");
}

std::optional<SignedTest> Ledger::newest_complete(const std::string& function,
                                                  const std::string& suite_digest) const {
    for (const auto& [column, value] : {std::pair{"suite", suite_digest}, {"function", function}}) {
        if (auto rows = select_rows(database_, newest_first(column)); rows.with(value).next())
            return read_link(rows);
    }
    return std::nullopt;
}

std::vector<SignedTest> Ledger::walk_back(std::int64_t since_us, const std::string& wanted) const {
    // A clock that was set back leaves an old time among new ones, so the first such link does not end it.
    sqlite::Statement earliest = database_.prepare(
        "SELECT min(link) FROM receipts INDEXED BY by_time WHERE kind = ? AND signed_us >= ?");
    earliest.with(std::string_view(receipt_kind::test), since_us).next();
    std::vector<SignedTest> tests;
    std::string expected;
    std::int64_t later = 0;
    for (auto rows = select_rows(database_, "WHERE link IS NOT NULL ORDER BY link DESC"); rows.next();) {
        const bool is_last = tests.empty();
        SignedTest test = read_link(rows);
        // The last link's signature vouches for every digest behind it.
        if (is_last && !test.receipt.is_signed())
            throw DamagedReceipt(fmt::format("the signature of link {} does not match", rows.integer(4)));
        if (!is_last && test.receipt.digest != expected)
            throw DamagedReceipt(fmt::format("the link before link {} was dropped or changed", later));
        expected = test.record.link.previous;
        later = rows.integer(4);
        const bool is_too_old = to_microseconds(test.receipt.heading.signed_epoch) < since_us;
        if (is_last || test.record.result != "pass" || test.receipt.digest == wanted)
            tests.push_back(std::move(test));
        if (is_too_old && (earliest.is_null(0) || later < earliest.integer(0))) return tests;
    }
    if (!expected.empty()) throw DamagedReceipt(fmt::format("the links before link {} were dropped", later));
    return tests;
}

LedgerEvidence Ledger::evidence(const std::string& function, const std::string& suite_digest,
                                double since_epoch) const {
    LedgerEvidence evidence;
    const std::int64_t since_us = to_microseconds(since_epoch) - 1;
    database_.execute("BEGIN");
    try {
        std::optional<SignedTest> newest = newest_complete(function, suite_digest);
        const std::string wanted = newest ? newest->receipt.digest : "";
        std::vector<SignedTest>& tests = evidence.tests = walk_back(since_us, wanted);
        if (newest &&
            std::ranges::none_of(tests, [&](const auto& seen) { return seen.receipt.digest == wanted; })) {
            if (to_microseconds(newest->record.test_epoch) >= since_us)
                throw DamagedReceipt("its newest test is out of order in the chain");
            tests.push_back(std::move(*newest));
        }
        std::erase_if(tests,
                      [&](const SignedTest& test) { return test.receipt.heading.function != function; });
    } catch (const DamagedReceipt& error) {
        evidence = {.fault = std::string("the ledger is damaged: ") + error.what()};
    }
    sqlite::Statement accepted =
        select_rows(database_, "WHERE kind = ? AND signed_us >= ? ORDER BY signed_us DESC");
    for (accepted.with(std::string_view(receipt_kind::acceptance), since_us); accepted.next();) {
        try {
            evidence.acceptances.push_back(read_receipt(std::string(accepted.text(0))));
        } catch (const DamagedReceipt&) {
            // It accepts nothing, so the divergence halts.
        }
    }
    database_.execute("COMMIT");
    return evidence;
}

void Ledger::each_complete_test(const std::string& suite_digest,
                                const std::function<bool(const LedgerRow&)>& visit) const {
    sqlite::Statement tests = select_rows(
        database_, "WHERE link IS NOT NULL AND +suite = ? AND test_us IS NOT NULL ORDER BY link DESC");
    for (tests.with(suite_digest); tests.next();) {
        LedgerRow row = row_of(tests);
        row.run_path = std::filesystem::path(folder_) / row.run_path;
        if (!visit(row)) return;
    }
}

bool Ledger::holds(const SignedTest& test) const {
    sqlite::Statement found = select_rows(database_, "WHERE link = ? AND digest = ?");
    found.with(test.record.link.number, test.receipt.digest);
    return found.next();
}

std::vector<LedgerRow> Ledger::rows() const {
    std::vector<LedgerRow> all;
    for (auto each = select_rows(database_, "ORDER BY id"); each.next();) all.push_back(row_of(each));
    return all;
}

}  // namespace isoprobe
