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
    if (!database.has_table("notes")) return notes;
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

std::vector<SlideEdit> read_slide_edits(const std::string& run_path) try {
    const sqlite::Database database = open_run_file(run_path);
    std::vector<SlideEdit> edits;
    if (database.integer(
            "SELECT count(*) FROM sqlite_schema WHERE type = 'table' AND name = 'slide_edits'") == 0)
        return edits;
    for (auto rows = database.prepare("SELECT slide, title, text, hidden FROM slide_edits ORDER BY position");
         rows.next();)
        edits.push_back({repair_utf8(rows.text(0)), repair_utf8(rows.text(1)), repair_utf8(rows.text(2)),
                         rows.integer(3) != 0});
    return edits;
} catch (const sqlite::Error& error) {
    throw InputError({run_path}, std::string("the edits of its review cannot be read: ") + error.what(),
                     "Copy it again");
}

void write_slide_edits(const std::string& run_path, const std::vector<SlideEdit>& edits) try {
    const sqlite::Database database = open_run_file(run_path);
    database.execute(
        "BEGIN IMMEDIATE; CREATE TABLE IF NOT EXISTS slide_edits (position INTEGER PRIMARY KEY, slide TEXT "
        "NOT NULL, title TEXT NOT NULL, text TEXT NOT NULL, hidden INTEGER NOT NULL); DELETE FROM "
        "slide_edits");
    for (const SlideEdit& edit : edits)
        database.prepare("INSERT INTO slide_edits VALUES (NULL, ?, ?, ?, ?)")
            .run(std::string_view(edit.slide), std::string_view(edit.title), std::string_view(edit.text),
                 int{edit.hidden});
    database.execute("COMMIT");
} catch (const sqlite::Error& error) {
    throw InputError({run_path}, std::string("its review cannot be edited: ") + error.what(),
                     "Work on a copy that you may write to");
}

}  // namespace isoprobe
