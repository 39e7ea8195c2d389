#include "engine/store/notes.h"

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/store/run_tables.h"

namespace isoprobe {
namespace {

template <class... Values>
void change_notes(const std::string& run_path, const std::string& sql, const Values&... values) try {
    const sqlite::Database database = open_run_file(run_path);
    database.execute(
        "CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY, time_us INTEGER NOT NULL, text TEXT NOT "
        "NULL)");
    database.prepare(sql).run(values...);
} catch (const sqlite::Error& error) {
    throw InputError({run_path}, std::string("its notes cannot be changed: ") + error.what(),
                     "Work on a copy that you may write to");
}

}  // namespace

std::vector<RunNote> read_notes(const std::string& run_path) try {
    const sqlite::Database database = open_run_file(run_path);
    std::vector<RunNote> notes;
    if (database.integer("SELECT count(*) FROM sqlite_schema WHERE name = 'notes'") == 0) return notes;
    for (auto rows = database.prepare("SELECT id, time_us, text FROM notes ORDER BY id"); rows.next();)
        notes.push_back({rows.integer(0), rows.integer(1), repair_utf8(rows.text(2))});
    return notes;
} catch (const sqlite::Error& error) {
    throw InputError({run_path}, std::string("its notes cannot be read: ") + error.what(), "Copy it again");
}

void add_note(const std::string& run_path, const std::string& text) {
    change_notes(run_path, "INSERT INTO notes VALUES (NULL, ?, ?)", now_microseconds(),
                 std::string_view(text));
}

void remove_note(const std::string& run_path, std::int64_t id) {
    change_notes(run_path, "DELETE FROM notes WHERE id = ?", id);
}

}  // namespace isoprobe
