#include "engine/review/redacted_copy.h"

#include <filesystem>

#include "engine/analysis/replies.h"
#include "engine/base/error.h"
#include "engine/base/temporary_folder.h"
#include "engine/base/text.h"
#include "engine/review/redaction.h"
#include "engine/store/run_tables.h"
#include "engine/store/stand_in.h"

namespace isoprobe {
namespace {

std::string short_hash(const std::string& text) {
    return to_hex(Digest().add(text).finish()).substr(0, redacted_hash_digits);
}

/// Sameness as JSON and as answers cannot be told from the hashes of the bytes, so it is kept beside them.
void keep_forms(const sqlite::Database& copy, const Suite& suite) {
    copy.execute(
        "CREATE TABLE redacted_forms (eval INTEGER NOT NULL, output INTEGER NOT NULL, tool_calls INTEGER, "
        "json TEXT NOT NULL, answer TEXT)");
    sqlite::Statement add = copy.prepare("INSERT INTO redacted_forms VALUES (?, ?, nullif(?, 0), ?, ?)");
    sqlite::Statement replies = copy.prepare(
        "SELECT output, tool_calls, (SELECT content FROM bodies WHERE id = output), (SELECT content FROM "
        "bodies WHERE id = tool_calls) "
        "FROM observations WHERE eval = ? AND output IS NOT NULL GROUP BY output, tool_calls");
    for (int eval = 0; eval < std::ssize(suite.evals); ++eval) {
        const ReplyForms forms_of(suite.evals[eval]);
        for (replies.with(eval); replies.next();) {
            const ByLevel<Replies::Form> forms =
                forms_of(repair_utf8(replies.text(2)), repair_utf8(replies.text(3)));
            const Replies::Form& answer = forms[Level::Answer];
            add.run(eval, replies.integer(0), replies.integer(1), short_hash(forms[Level::ParsedJson].text),
                    answer.is_answer ? std::optional(short_hash(answer.text)) : std::nullopt);
        }
    }
}

void remove_texts(const sqlite::Database& copy, Suite suite) {
    // What stays is listed, so that a text of a kind that is added later goes.
    copy.execute(R"sql(
        UPDATE bodies SET content = NULL WHERE length(content) > 0 AND id NOT IN (
            SELECT served FROM observations WHERE served IS NOT NULL UNION
            SELECT id FROM bodies WHERE id IN (SELECT attributes FROM observations)
                AND json_remove(CAST(content AS TEXT), '$.vantage') = '{}');
        UPDATE events SET detail = '[redacted]' WHERE kind IN ('route-stopped', 'scoring-failed');
        UPDATE events SET detail = json_set(detail, '$.reason', 'against its baseline: ' || json_extract(detail, '$.verdict'))
            WHERE kind = 'baseline';
        DROP TABLE IF EXISTS notes;
        INSERT OR REPLACE INTO meta VALUES ('redacted', '1'))sql");
    for (Eval& eval : suite.evals) {
        for (Message& message : eval.prompt) message.content = stand_in_for(short_hash(message.content));
        if (eval.scorer.value) eval.scorer.value = redacted_text;
        if (!eval.scorer.rubric.empty()) eval.scorer.rubric = redacted_text;
    }
    copy.prepare("UPDATE meta SET value = ? WHERE key = 'suite'").run(encode_suite(suite));
}

/// An import may name its cases by their prompts. Receipts cover the names, so a signed run keeps them.
void rename_cases(const sqlite::Database& copy) {
    if (copy.integer("SELECT count(*) FROM sqlite_schema WHERE name = 'receipts'") > 0) return;
    std::vector<std::tuple<std::string, std::int64_t, std::int64_t>> renamed;
    for (auto rows = copy.prepare("SELECT name, eval, case_index FROM cases"); rows.next();) {
        if (!is_plain_id(rows.text(0)))
            renamed.emplace_back(stand_in_for(short_hash(std::string(rows.text(0)))), rows.integer(1),
                                 rows.integer(2));
    }
    sqlite::Statement rename = copy.prepare("UPDATE cases SET name = ? WHERE eval = ? AND case_index = ?");
    for (const auto& [name, eval, index] : renamed) rename.run(name, eval, index);
}

}  // namespace

void write_redacted_copy(const std::string& run_path, const std::string& copy_path) {
    require_unused(copy_path);
    const TemporaryFolder folder;
    const std::string draft = folder.file("run");
    try {
        const sqlite::Database original = open_run_file(run_path);
        if (!read_meta(original, "redacted").empty())
            throw InputError({run_path}, "it is redacted already", "Copy it as it is");
        original.prepare("VACUUM INTO ?").run(draft);
        const sqlite::Database copy(draft);
        const Suite suite = decode_suite(read_meta(copy, "suite"));
        copy.execute("BEGIN");
        keep_forms(copy, suite);
        remove_texts(copy, suite);
        rename_cases(copy);
        copy.execute("COMMIT");
        // A new file is built from the rows, so no freed page holds a text.
        copy.prepare("VACUUM INTO ?").run(std::filesystem::absolute(copy_path).string());
    } catch (const sqlite::Error& error) {
        std::error_code never_made;
        std::filesystem::remove(copy_path, never_made);
        throw InputError({copy_path}, std::string("the copy cannot be made: ") + error.what(),
                         "Check the folder, its permissions and the free space");
    }
}

}  // namespace isoprobe
