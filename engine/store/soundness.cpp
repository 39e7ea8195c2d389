#include "engine/store/soundness.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/store/format.h"
#include "engine/suite/cases.h"

namespace isoprobe {
namespace {

/// Only some run files have these.
constexpr std::string_view optional_tables[] = {"receipts", "redacted_forms", "redacted_actions",
                                                "notes",    "slide_edits",    "meanings"};

[[noreturn]] void refuse_foreign(const std::string& path, const std::string& what, std::string_view name) {
    throw InputError({path}, fmt::format("its {} {} is not one that isoprobe wrote", what, in_quotes(name)),
                     "Use the file as it was made");
}

/// Without comments, and with one space for any white space.
std::string bare_sql(std::string_view sql) {
    std::string bare;
    bool quoted = false;
    for (std::size_t at = 0; at < sql.size(); ++at) {
        quoted = quoted != (sql[at] == '\'');
        if (!quoted && sql.substr(at, 2) == "--") at = std::min(sql.find('\n', at), sql.size());
        if (at < sql.size() && white_space.find(sql[at]) == std::string_view::npos) {
            bare += sql[at];
        } else if (!bare.ends_with(' ')) {
            bare += ' ';
        }
    }
    return bare;
}

/// SQLite would read zeros for what is missing of the last page.
void require_whole_pages(const sqlite::Database& database, const std::string& path) {
    if (std::filesystem::file_size(path) % database.integer("PRAGMA page_size") != 0 &&
        !std::filesystem::exists(path + "-wal"))
        refuse_damaged_run(path, "it is cut short, or has bytes added");
}

/// A later release, or a user, may add tables, views and plain indexes: none of those is ever run.
void require_plain_schema(const sqlite::Database& database, const std::string& path) {
    static const std::string ours = bare_sql(run_file_schema);
    sqlite::Statement computed_columns = database.prepare("SELECT 1 FROM pragma_table_xinfo(?) WHERE hidden");
    sqlite::Statement computed_indexes = database.prepare(
        "SELECT name FROM pragma_index_list(?) AS list "
        "WHERE partial OR EXISTS (SELECT 1 FROM pragma_index_xinfo(list.name) WHERE cid = -2)");
    for (auto rows = database.prepare("SELECT lower(type), lower(name), sql FROM sqlite_schema");
         rows.next();) {
        const std::string type(rows.text(0)), name(rows.text(1));
        if (type == "table" && std::ranges::count(optional_tables, name) > 0 &&
            computed_columns.with(name).next())
            refuse_foreign(path, type, name);
        if (type != "trigger" && ours.find("CREATE TABLE " + name + " (") == std::string::npos) continue;
        if (rows.is_null(2) || ours.find(bare_sql(rows.text(2)) + ";") == std::string::npos)
            refuse_foreign(path, type, name);
        if (computed_indexes.with(name).next()) refuse_foreign(path, "index", computed_indexes.text(0));
    }
}

void check_pages(const sqlite::Database& database, const std::string& path, const std::string& what) {
    sqlite::Statement check = database.prepare("PRAGMA quick_check(" + what + ")");
    if (check.next() && check.text(0) != "ok")
        refuse_damaged_run(path, replace_all(check.text(0), "*** in database main ***\n", ""));
}

void check_tables(const sqlite::Database& database, const std::string& path,
                  std::initializer_list<std::string_view> tables) {
    for (const std::string_view table : tables) {
        if (database.prepare("SELECT 1 FROM sqlite_schema WHERE name = ? COLLATE NOCASE").with(table).next())
            check_pages(database, path, std::string(table));
    }
}

/// Many cases can share one long text, and each gets its own copy of it.
void require_holdable_cases(const sqlite::Database& database, const std::string& path) {
    sqlite::Statement sizes = database.prepare(
        "SELECT total(length(content)) FROM cases CROSS JOIN bodies ON id IN (messages, expected, fields)");
    if (sizes.next() && sizes.real(0) > 2 * most_case_bytes + double(std::filesystem::file_size(path)))
        throw InputError({path}, "its cases add up to over 8 GiB", "Run fewer cases at a time");
}

}  // namespace

void refuse_damaged_run(const std::string& path, const std::string& reason) {
    throw InputError({path}, "the run file is damaged: " + printable(reason),
                     "Copy it again from where it was made, with its -wal file if it has one");
}

void require_sound_layout(const sqlite::Database& database, const std::string& path) {
    require_whole_pages(database, path);
    require_plain_schema(database, path);
    // Their rows are gathered in memory, and a page that a tree reaches twice gives rows without end.
    check_tables(database, path, {"meta", "events", "receipts", "notes", "slide_edits"});
}

void require_sound_cases(const sqlite::Database& database, const std::string& path) {
    check_tables(database, path, {"cases", "judgements", "redacted_forms", "redacted_actions", "meanings"});
    require_holdable_cases(database, path);
}

void require_sound_pages(const sqlite::Database& database, const std::string& path) {
    check_pages(database, path, "1");
}

}  // namespace isoprobe
