#include <algorithm>
#include <filesystem>

#include "engine/analysis/analysis.h"
#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/receipts/verify.h"
#include "engine/store/merge.h"
#include "engine/store/run_reader.h"
#include "engine/store/sqlite.h"
#include "engine/workflows/redacted_copy.h"
#include "tests/fuzz/reportable.h"
#include "tests/fuzz/target.h"

namespace isoprobe::fuzz {
namespace {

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

/// A run file that is sound as a database, with any rows. Empty if it would be slow to read.
std::string run_of_rows(const std::string& name, std::string_view input) {
    static const std::string empty_run = [] {
        const std::string path = scratch_file("empty.isoprobe", "");
        sqlite::Database(path).execute(
            "PRAGMA page_size = 1024; PRAGMA user_version = 1; PRAGMA application_id = " +
            std::to_string(run_file_application_id) + ";" + run_file_schema);
        return read_file(path);
    }();
    std::string path = scratch_file(name, empty_run);
    {
        const sqlite::Database database(path);
        database.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
        while (!input.empty()) insert_rows(database, take_part(input));
        database.execute("COMMIT");
        // A run may plan far more than it holds, which is slow but no fault.
        sqlite::Statement is_large = database.prepare(
            "SELECT 1 FROM meta, json_tree(CASE WHEN json_valid(meta.value) THEN meta.value END) AS part "
            "WHERE part.key IN ('rollouts', 'rounds') AND part.atom BETWEEN 200 AND 1e8");
        if (is_large.next()) return "";
    }
    return path;
}

bool fuzz_run_rows(std::string_view input) {
    const std::string path = run_of_rows("rows.isoprobe", input);
    if (path.empty()) return false;
    require_reportable(RunReader(path).run(), input);
    return true;
}

std::int64_t count_observations(const std::string& path) {
    return sqlite::Database(path).integer(
        "SELECT count(*) FROM observations WHERE purpose IN ('measure', 'turn')");
}

/// The rows that two runs share, and after each of two form feeds those of one.
bool fuzz_merge(std::string_view input) {
    std::string_view rest = input;
    const std::string shared(take_part(rest, '\f'));
    const std::string first = run_of_rows("first.isoprobe", shared + std::string(take_part(rest, '\f')));
    const std::string second = run_of_rows("second.isoprobe", shared + std::string(rest));
    if (first.empty() || second.empty()) return false;
    const std::string merged = fresh_path("merged.isoprobe");
    try {
        write_merged_run(plan_merge({first, second}), merged);
    } catch (const InputError& error) {
        require(is_safe_to_print(error.what()),
                "a refusal, which has a line for each problem, is safe to print");
        return false;
    }
    require(count_observations(merged) == count_observations(first) + count_observations(second),
            "a merge keeps every attempt");
    try {
        require_reportable(RunReader(merged).run(), input);
    } catch (const InputError& error) {
        throw std::logic_error(std::string("what was merged cannot be read: ") + error.what());
    }
    return true;
}

bool fuzz_redaction(std::string_view input) {
    const std::string path = run_of_rows("private.isoprobe", input);
    if (path.empty()) return false;
    const std::string copy = fresh_path("redacted.isoprobe");
    write_redacted_copy(path, copy);
    const Run original = RunReader(path).take(), redacted = RunReader(copy, RedactedCopy::Accepted).take();
    const Analysis before = analyse(original, Depth::Live), after = analyse(redacted, Depth::Live);
    require(before.verdict() == after.verdict(), "a redacted copy has the same verdict");
    for (std::size_t eval = 0; eval < before.evals.size(); ++eval) {
        require(std::ranges::equal(before.evals[eval].routes, after.evals.at(eval).routes, {},
                                   &RouteResult::passes, &RouteResult::passes),
                "a redacted copy has the same passes");
    }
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
    return {{"merge", fuzz_merge},
            {"redaction", fuzz_redaction},
            {"run-rows", fuzz_run_rows},
            {"run-bytes", fuzz_run_bytes}};
}

}  // namespace isoprobe::fuzz
