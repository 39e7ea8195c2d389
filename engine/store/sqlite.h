// SQLiteCpp, with the settings that a file from elsewhere needs, and with parameters bound in one call.
#pragma once

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>

#include <optional>
#include <string_view>

namespace isoprobe::sqlite {

using Error = SQLite::Exception;

struct Blob {
    std::string_view bytes;
};

class Statement : SQLite::Statement {
public:
    using SQLite::Statement::Statement;

    /// Starts the statement again with these parameters.
    Statement& with(const auto&... values) {
        reset();
        int index = 0;
        (set(++index, values), ...);
        return *this;
    }
    /// Moves to the next row; false when there is none.
    bool next() { return executeStep(); }
    void run(const auto&... values) { with(values...).next(); }
    void reset() { tryReset(); }

    bool is_null(int column) const { return isColumnNull(column); }
    std::int64_t integer(int column) const { return getColumn(column).getInt64(); }
    double real(int column) const { return getColumn(column).getDouble(); }
    /// Valid until the next row.
    std::string_view text(int column) const {
        const SQLite::Column cell = getColumn(column);
        return {static_cast<const char*>(cell.getBlob()), static_cast<std::size_t>(cell.getBytes())};
    }

private:
    void set(int index, std::nullopt_t) { bind(index); }
    void set(int index, int value) { bind(index, value); }
    void set(int index, std::int64_t value) { bind(index, value); }
    void set(int index, double value) { bind(index, value); }
    void set(int index, std::string_view value) { bind(index, std::string(value)); }
    /// A null pointer would bind NULL.
    void set(int index, Blob blob) {
        bind(index, blob.bytes.empty() ? "" : blob.bytes.data(), static_cast<int>(blob.bytes.size()));
    }
    template <class T>
    void set(int index, const std::optional<T>& value) {
        value ? set(index, *value) : bind(index);
    }
};

bool is_database(const std::string& path);

/// A connection to a file that exists, for one thread at a time. It must outlive its statements.
class Database {
public:
    explicit Database(const std::string& path);

    Statement prepare(const std::string& sql) const { return {connection_, sql}; }
    void execute(const std::string& sql) const { connection_.exec(sql); }
    std::int64_t integer(const std::string& sql) const;
    bool has_table(std::string_view name) const {
        return prepare("SELECT 1 FROM sqlite_schema WHERE name = ?").with(name).next();
    }
    std::int64_t last_row_id() const { return connection_.getLastInsertRowid(); }
    /// Folds the write-ahead log into the file. It does nothing while another connection is open.
    void become_plain_file() const;

private:
    mutable SQLite::Database connection_;
};

}  // namespace isoprobe::sqlite
