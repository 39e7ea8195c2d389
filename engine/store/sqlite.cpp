#include "engine/store/sqlite.h"

#include <sqlite3.h>

#include <filesystem>

namespace isoprobe::sqlite {

constexpr int patience_milliseconds = 5000;

bool is_database(const std::string& path) try {
    // SQLite itself looks: closing a descriptor of our own would drop this process's locks on the file.
    return Database(path).integer("PRAGMA schema_version") > 0;
} catch (const Error& error) {
    return error.getErrorCode() != SQLITE_NOTADB && std::filesystem::is_regular_file(path);
}

// An absolute path is never taken for a URI. A file that may not be written opens read-only.
Database::Database(const std::string& path)
    : connection_(std::filesystem::absolute(path).string(), SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                  patience_milliseconds) {
    // Run files are passed around, so nothing in one may run.
    sqlite3_db_config(connection_.getHandle(), SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
    sqlite3_db_config(connection_.getHandle(), SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
    sqlite3_db_config(connection_.getHandle(), SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
    execute("PRAGMA ignore_check_constraints = ON; PRAGMA cell_size_check = ON");
}

std::int64_t Database::integer(const std::string& sql) const {
    Statement query = prepare(sql);
    return query.next() ? query.integer(0) : 0;
}

void Database::become_plain_file() const {
    connection_.setBusyTimeout(0);
    connection_.tryExec("PRAGMA journal_mode = DELETE");
    connection_.setBusyTimeout(patience_milliseconds);
}

}  // namespace isoprobe::sqlite
