#include <algorithm>
#include <filesystem>

#include "engine/analysis/changes/comparison.h"
#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/import/import.h"
#include "engine/receipts/verify.h"
#include "engine/report/document/calibration_report.h"
#include "engine/report/document/comparison_report.h"
#include "engine/report/formats/ci_reports.h"
#include "engine/report/formats/json_report.h"
#include "engine/report/formats/text_report.h"
#include "engine/store/run_reader.h"
#include "engine/store/sqlite.h"
#include "tests/fuzz/target.h"

namespace isoprobe::fuzz {
namespace {

/// The permutation tests take most of the time, so only one input in eight gets them.
void require_reportable(const Run& run, std::string_view input) {
    const bool in_full = input.size() % 8 == 0;
    const Analysis analysis = analyse(run, in_full ? Depth::Full : Depth::Live);
    require(is_safe_to_print(text_report(analysis) + full_report(analysis)), "a report is safe to print");
    require(
        is_safe_to_print(calibration_report(analysis, in_full ? weigh_gates(run, analysis) : std::nullopt)),
        "a calibration is safe to print");
    for (const auto report : {json_report, csv_report, markdown_report, junit_report}) report(analysis);
    if (!in_full || run.design.is_sequential()) return;
    const Comparison with_itself = compare(run, run);
    require(with_itself.verdict() != Verdict::Fail, "no run is a regression on itself");
    require(is_safe_to_print(comparison_text(with_itself)), "a comparison is safe to print");
}

/// Its first line is the file's extension.
bool fuzz_import(std::string_view input) {
    const std::string extension(take_part(input));
    if (extension != "csv" && extension != "json" && extension != "jsonl") return false;
    const std::string path = fresh_path("imported.isoprobe");
    try {
        import_run({{scratch_file("log." + extension, input)}}, path);
    } catch (const InputError&) {
        require(!std::filesystem::exists(path), "an import that is refused leaves no file");
        throw;
    }
    try {
        require_reportable(RunReader(path).run(), input);
    } catch (const InputError& error) {
        throw std::logic_error(std::string("what was imported cannot be read: ") + error.what());
    }
    return true;
}

/// The columns that a line of the input fills. One with a star takes a text, and refers to it.
const std::map<std::string, std::string, std::less<>> row_forms{
    {"meta", "key value"},
    {"cases", "eval case_index name *messages *expected"},
    {"observations",
     "rollout eval route case_index purpose arm attempt status started_us *output *served *logprobs reply_id "
     "prompt_tokens cached_tokens finish_reason *tool_calls *error *attributes duration_us http_status"},
    {"scores", "observation score"},
    {"judgements", "eval case_index *output *reply verdict"},
    {"events", "time_us route kind detail"}};

std::string sql_value(const sqlite::Database& database, std::string_view column, std::string_view text) {
    if (text.empty() && column != "arm" && column != "detail") return "NULL";
    if (!column.starts_with('*')) return "CAST(x'" + to_hex(text) + "' AS TEXT)";
    const std::string hash = Digest().add(text).finish();
    database.prepare("INSERT OR IGNORE INTO bodies VALUES (NULL, ?, ?)")
        .run(sqlite::Blob{hash}, sqlite::Blob{text});
    return "(SELECT id FROM bodies WHERE sha256 = x'" + to_hex(hash) + "')";
}

/// "TABLE|VALUE|...". A first value such as "0..7" makes a row for each number, which also stands for # in
/// the other values.
void insert_rows(const sqlite::Database& database, std::string_view line) {
    const auto form = row_forms.find(take_part(line, '|'));
    if (form == row_forms.end()) return;
    const bool is_range = line.size() > 4 && line.substr(1, 2) == "..";
    const int first = is_range ? std::uint8_t(line[0]) % 16 : 0;
    const int last = is_range ? std::uint8_t(line[3]) % 16 : 0;
    for (int number = first; number <= last; ++number) {
        const std::string filled =
            is_range ? replace_all("#" + std::string(line.substr(4)), "#", std::to_string(number))
                     : std::string(line);
        std::string_view rest = filled;
        std::vector<std::string> columns, values;
        for (const std::string_view column : split(form->second, ' ')) {
            columns.push_back(replace_all(column, "*", ""));
            values.push_back(sql_value(database, column, take_part(rest, '|')));
        }
        try {
            database.execute("INSERT INTO " + form->first + " (" + join(columns) + ") VALUES (" +
                             join(values) + ")");
        } catch (const sqlite::Error&) {
            return;  // the schema does not allow the row
        }
    }
}

/// A run file that is sound as a database, with any rows.
bool fuzz_run_rows(std::string_view input) {
    static const std::string empty_run = [] {
        const std::string path = scratch_file("empty.isoprobe", "");
        sqlite::Database(path).execute(
            "PRAGMA page_size = 1024; PRAGMA user_version = 1; PRAGMA application_id = " +
            std::to_string(run_file_application_id) + ";" + run_file_schema);
        return read_file(path);
    }();
    const std::string path = scratch_file("rows.isoprobe", empty_run);
    {
        const sqlite::Database database(path);
        database.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
        while (!input.empty()) insert_rows(database, take_part(input));
        database.execute("COMMIT");
        // A run may plan far more than it holds, which is slow but no fault.
        sqlite::Statement is_large = database.prepare(
            "SELECT 1 FROM meta, json_tree(CASE WHEN json_valid(meta.value) THEN meta.value END) AS part "
            "WHERE part.key IN ('rollouts', 'rounds') AND part.atom BETWEEN 200 AND 1e8");
        if (is_large.next()) return false;
    }
    require_reportable(RunReader(path).run(), input);
    return true;
}

std::vector<std::string> replies_of(const Run& run) {
    std::vector<std::string> replies;
    for (const Grid& grid : run.grids.at(0)) {
        for (const Outcome& outcome : grid.cells) {
            if (outcome.has_output()) replies.push_back(run.texts[outcome.text]);
        }
    }
    return replies;
}

/// A signed run file, with bits flipped or its end cut off.
bool fuzz_run_bytes(std::string_view input) {
    static const std::string original = read_file(fixture_path("tests/receipts/format-1/run.isoprobe"));
    static const Run whole = RunReader(scratch_file("whole.isoprobe", original)).run();
    static const Trust trust{{read_public_key(fixture_path("tests/receipts/format-1/signer.pem"))}, true};
    const std::string bytes = damaged(original, input);
    const std::string path = scratch_file("damaged.isoprobe", bytes);
    const bool verifies = verify({path}, trust).trusted();
    const RunReader reader(path);
    require(bytes.size() == original.size(), "a file that is cut short is refused");
    if (verifies)
        require(replies_of(reader.run()) == replies_of(whole), "a run that verifies has its replies");
    require_reportable(reader.run(), input);
    return verifies;
}

}  // namespace

Targets store_targets() {
    return {{"import", fuzz_import}, {"run-rows", fuzz_run_rows}, {"run-bytes", fuzz_run_bytes}};
}

}  // namespace isoprobe::fuzz
