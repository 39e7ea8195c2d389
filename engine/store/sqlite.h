#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace isoprobe::sqlite {

struct Error : std::runtime_error {
    /// The connection's last error.
    explicit Error(sqlite3* database);
    int code;
};

struct Blob {
    std::string_view bytes;
};

class Statement {
public:
    Statement(sqlite3* database, std::string_view sql);

    /// Starts the statement again with these parameters.
    template <class... Values>
    Statement& with(const Values&... values) {
        reset();
        int index = 0;
        (bind(++index, values), ...);
        return *this;
    }
    /// Moves to the next row; false when there is none.
    bool next();
    template <class... Values>
    void run(const Values&... values) {
        with(values...).next();
    }
    void reset();

    bool is_null(int column) const;
    std::int64_t integer(int column) const;
    double real(int column) const;
    /// Valid until the next row.
    std::string_view text(int column) const;

private:
    void bind(int index, std::nullopt_t);
    void bind(int index, int value) { bind(index, std::int64_t{value}); }
    void bind(int index, std::int64_t value);
    void bind(int index, double value);
    void bind(int index, std::string_view value);
    void bind(int index, Blob value);
    template <class T>
    void bind(int index, const std::optional<T>& value) {
        value ? bind(index, *value) : bind(index, std::nullopt);
    }
    void check(int status) const;

    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

bool is_database(const std::string& path);

/// A connection to a file that exists, for one thread at a time.
class Database {
public:
    explicit Database(const std::string& path);

    Statement prepare(std::string_view sql) const { return {connection_.get(), sql}; }
    void execute(const std::string& sql) const;
    std::int64_t integer(std::string_view sql) const;
    std::int64_t last_row_id() const;
    /// Folds the write-ahead log into the file. False, and harmless, while another connection is open.
    bool become_plain_file() const;

private:
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace isoprobe::sqlite
