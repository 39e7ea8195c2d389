#include "engine/store/sqlite.h"

#include <sqlite3.h>

#include <filesystem>

namespace isoprobe::sqlite {
namespace {

constexpr int patience_milliseconds = 5000;

const char* data_of(std::string_view bytes) {
    return bytes.empty() ? "" : bytes.data();  // a null pointer would bind NULL
}

}  // namespace

Error::Error(sqlite3* database)
    : std::runtime_error(sqlite3_errmsg(database)), code(sqlite3_errcode(database)) {}

Statement::Statement(sqlite3* database, std::string_view sql) : statement_(nullptr, sqlite3_finalize) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(database, sql.data(), static_cast<int>(sql.size()), &prepared, nullptr) !=
        SQLITE_OK) {
        throw Error(database);
    }
    statement_.reset(prepared);
}

void Statement::check(int status) const {
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE) {
        throw Error(sqlite3_db_handle(statement_.get()));
    }
}

bool Statement::next() {
    const int status = sqlite3_step(statement_.get());
    check(status);
    return status == SQLITE_ROW;
}

void Statement::reset() {
    sqlite3_reset(statement_.get());
}

void Statement::bind(int index, std::nullopt_t) {
    check(sqlite3_bind_null(statement_.get(), index));
}

void Statement::bind(int index, std::int64_t value) {
    check(sqlite3_bind_int64(statement_.get(), index, value));
}

void Statement::bind(int index, double value) {
    check(sqlite3_bind_double(statement_.get(), index, value));
}

// NOLINTBEGIN(performance-no-int-to-ptr): SQLITE_TRANSIENT
void Statement::bind(int index, std::string_view value) {
    check(sqlite3_bind_text64(statement_.get(), index, data_of(value), value.size(), SQLITE_TRANSIENT,
                              SQLITE_UTF8));
}

void Statement::bind(int index, Blob value) {
    check(sqlite3_bind_blob64(statement_.get(), index, data_of(value.bytes), value.bytes.size(),
                              SQLITE_TRANSIENT));
}
// NOLINTEND(performance-no-int-to-ptr)

bool Statement::is_null(int column) const {
    return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
}

std::int64_t Statement::integer(int column) const {
    return sqlite3_column_int64(statement_.get(), column);
}

double Statement::real(int column) const {
    return sqlite3_column_double(statement_.get(), column);
}

std::string_view Statement::text(int column) const {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
    return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

bool is_database(const std::string& path) {
    // SQLite itself looks: closing a descriptor of our own would drop this process's locks on the file.
    try {
        return Database(path).integer("PRAGMA schema_version") > 0;
    } catch (const Error& error) {
        return error.code != SQLITE_NOTADB && std::filesystem::is_regular_file(path);
    }
}

Database::Database(const std::string& path) : connection_(nullptr, sqlite3_close_v2) {
    sqlite3* opened = nullptr;
    // An absolute path is never taken for a URI. A file that may not be written opens read-only.
    const int status = sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &opened,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(opened);
    if (status != SQLITE_OK) throw Error(opened);
    sqlite3_busy_timeout(opened, patience_milliseconds);
    // Run files are passed around, so nothing in one may run.
    sqlite3_db_config(opened, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
    execute("PRAGMA ignore_check_constraints = ON; PRAGMA cell_size_check = ON");
}

void Database::execute(const std::string& sql) const {
    if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
        throw Error(connection_.get());
    }
}

std::int64_t Database::integer(std::string_view sql) const {
    Statement query = prepare(sql);
    return query.next() ? query.integer(0) : 0;
}

std::int64_t Database::last_row_id() const {
    return sqlite3_last_insert_rowid(connection_.get());
}

bool Database::become_plain_file() const {
    sqlite3_busy_timeout(connection_.get(), 0);
    const int status =
        sqlite3_exec(connection_.get(), "PRAGMA journal_mode = DELETE", nullptr, nullptr, nullptr);
    sqlite3_busy_timeout(connection_.get(), patience_milliseconds);
    return status == SQLITE_OK;
}

}  // namespace isoprobe::sqlite
