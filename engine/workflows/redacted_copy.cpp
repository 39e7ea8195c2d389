#include "engine/workflows/redacted_copy.h"

#include <fmt/format.h>

#include <filesystem>

#include "engine/analysis/gate/agreement_rate.h"
#include "engine/analysis/replies.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/temporary_folder.h"
#include "engine/base/text.h"
#include "engine/providers/secret_names.h"
#include "engine/receipts/run_evidence.h"
#include "engine/store/placeholder.h"
#include "engine/store/run_reader.h"
#include "engine/store/run_tables.h"
#include "engine/workflows/redacted_suite.h"

namespace isoprobe {
namespace {

/// The original is attached as `run`. Observations and scores hold numbers and the ids of texts.
constexpr const char* kept_rows = R"sql(
INSERT INTO main.meta SELECT key, value FROM run.meta WHERE key IN (
    'run_id', 'created_us', 'isoprobe_version', 'seed', 'git_commit', 'source', 'shard', 'diagnosis',
    'merged_runs', 'sittings', 'shard_pause_us', 'sequential_pause');
INSERT INTO main.meta VALUES ('redacted', '1');
INSERT INTO main.observations SELECT * FROM run.observations;
INSERT INTO main.scores SELECT * FROM run.scores;
INSERT INTO main.judgements SELECT * FROM run.judgements;

-- What a backend said of itself, a turn's digests, a vantage label, and a blank reply, which must still count
-- as empty.
INSERT INTO main.bodies SELECT id, sha256, CASE WHEN
       id IN (SELECT served FROM run.observations)
    OR id IN (SELECT attributes FROM run.observations WHERE purpose = 'turn')
    OR CASE WHEN id IN (SELECT attributes FROM run.observations)
            THEN json_remove(CAST(content AS TEXT), '$.vantage') = '{}' END
    OR (trim(CAST(content AS TEXT), char(9, 10, 11, 12, 13, 32)) = '' AND NOT instr(content, x'00'))
    THEN content END FROM run.bodies;

INSERT INTO main.events SELECT id, time_us, route, kind, CASE
    WHEN kind IN ('run-cancelled', 'route-note', 'route-concurrency', 'sequential') THEN detail
    WHEN kind IN ('route-stopped', 'scoring-failed') THEN '[redacted]'
    WHEN kind = 'checks' THEN json_object('checks', json_extract(detail, '$.checks'))
    WHEN kind = 'baseline' THEN json_object(
        'eval', json_extract(detail, '$.eval'), 'verdict', json_extract(detail, '$.verdict'),
        'reason', 'against its baseline: ' || json_extract(detail, '$.verdict'))
    ELSE '' END FROM run.events;
)sql";

/// Agreement as JSON and as answers cannot be told from the hashes of the bytes, so it is kept beside them.
void keep_forms(const sqlite::Database& copy, const Suite& suite) {
    copy.execute(
        "CREATE TABLE main.redacted_forms (eval INTEGER NOT NULL, output INTEGER NOT NULL, tool_calls "
        "INTEGER, json TEXT NOT NULL, answer TEXT)");
    sqlite::Statement add = copy.prepare("INSERT INTO main.redacted_forms VALUES (?, ?, nullif(?, 0), ?, ?)");
    sqlite::Statement replies = copy.prepare(
        "SELECT output, tool_calls, (SELECT content FROM run.bodies WHERE id = output), "
        "(SELECT content FROM run.bodies WHERE id = tool_calls) "
        "FROM run.observations WHERE eval = ? AND output IS NOT NULL AND purpose != 'turn' "
        "GROUP BY output, tool_calls");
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

/// A row for each call, since an episode's actions are one sequence however its turns divide it.
void keep_actions(const sqlite::Database& copy) {
    copy.execute("CREATE TABLE main.redacted_actions (tool_calls INTEGER NOT NULL, digest TEXT NOT NULL)");
    sqlite::Statement add = copy.prepare("INSERT INTO main.redacted_actions VALUES (?, ?)");
    for (auto rows = copy.prepare(
             "SELECT id, content FROM run.bodies WHERE id IN (SELECT tool_calls FROM run.observations)");
         rows.next();) {
        const std::string actions = actions_in(repair_utf8(rows.text(1)));
        for (const std::string_view action : split(trim(actions), '\n'))
            add.run(rows.integer(0), short_hash(action));
    }
}

/// So that the copy comes to the same verdict without the texts.
void keep_agreement(const sqlite::Database& copy, const Run& run) {
    Json kept = Json::array();
    const Analysis analysis = analyse(run, Depth::Live);
    for (const EvalResult& result : analysis.evals) {
        if (result.sequential) continue;  // its verdict is stored, and it has no rate of agreement
        const Replies replies(run, result.eval);
        const AgreementMarks marks(UsualReplies(replies), aspect::reply);
        for (const RouteResult& route : result.routes) {
            std::vector<int> groups;
            for (const CaseResult& each : result.cases)
                std::ranges::copy(each.routes[result.column_of(route.route)].variant_by_rollout,
                                  std::back_inserter(groups));
            kept.push_back(
                {{"eval", result.eval},
                 {"route", route.route},
                 {"groups", groups},
                 {"marks", marks.usual[route.route].cells},
                 {"baseline",
                  route.against_baseline ? static_cast<int>(route.against_baseline->result) : -1}});
        }
    }
    copy.prepare("INSERT INTO main.meta VALUES ('agreement', ?)").run(dump(kept));
    MeaningVerdicts verdicts = run.meanings;
    for (auto& [pair, verdict] : verdicts) verdict.conflict = {};
    add_meanings(copy, verdicts);
}

/// True if any case got another name.
bool keep_cases(const sqlite::Database& copy) {
    bool renamed = false;
    sqlite::Statement add = copy.prepare(
        "INSERT INTO main.cases SELECT eval, case_index, ?, messages, expected, fields FROM run.cases "
        "WHERE eval = ? AND case_index = ?");
    for (auto rows = copy.prepare("SELECT name, eval, case_index FROM run.cases"); rows.next();) {
        const std::string name = redacted_name(rows.text(0));
        renamed = renamed || name != rows.text(0);
        add.run(name, rows.integer(1), rows.integer(2));
    }
    return renamed;
}

/// A receipt cannot be edited, so one that may quote a text is left out.
std::vector<Receipt> receipts_to_keep(const RunEvidence& run, bool cases_renamed) {
    // An earlier release stored, and signed, a query that may hold a key.
    if (std::ranges::any_of(run.suite().routes,
                            [](const Route& route) { return without_secrets(route).url != route.url; }))
        return {};
    const bool companions_quote =
        cases_renamed || has_text_parameters(run.suite()) || run.meta("source") == "import";
    std::vector<Receipt> kept;
    for (const std::string& envelope : run.envelopes()) {
        Receipt receipt = read_receipt(envelope);
        const bool is_test = receipt.kind == receipt_kind::test;
        // Such a receipt vouches only for the names as they were.
        if (is_test && cases_renamed && read_test(receipt).record.gate.settings_digest.empty()) return {};
        if (is_test || receipt.kind == receipt_kind::scoring || receipt.kind == receipt_kind::audit ||
            !companions_quote)
            kept.push_back(std::move(receipt));
    }
    return kept;
}

void fill_copy(const Run& original, const std::string& draft) {
    const std::string& run_path = original.path;
    const RunEvidence run(run_path);
    write_file(draft, "");
    const sqlite::Database copy(draft);
    copy.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
                             run_file_application_id, run_file_version, run_file_schema));
    copy.prepare("ATTACH ? AS run").run(std::filesystem::absolute(run_path).string());
    copy.execute(std::string("BEGIN;") + kept_rows);
    copy.prepare("INSERT INTO main.meta VALUES ('suite', ?)").run(encode_suite(redacted_suite(run.suite())));
    keep_forms(copy, run.suite());
    if (original.audit)
        copy.prepare("INSERT INTO main.meta VALUES (?, ?)")
            .run(audit_meta_key, dump(encode_audit(redacted_audit(*original.audit))));
    keep_actions(copy);
    keep_agreement(copy, original);
    const std::vector<Receipt> receipts = receipts_to_keep(run, keep_cases(copy));
    copy.execute("COMMIT; DETACH run");
    if (!receipts.empty()) RunEvidence(draft).store(receipts);
}

}  // namespace

std::string write_redacted_copy(const std::string& run_path, const std::string& copy_path) {
    require_unused(copy_path);
    const Run original = RunReader(run_path, RedactedCopy::Accepted).take();
    if (original.redacted) throw InputError({run_path}, "it is redacted already", "Copy it as it is");
    const TemporaryFolder folder;
    const std::string draft = folder.file("run");
    try {
        fill_copy(original, draft);
        sqlite::Database(draft).prepare("VACUUM INTO ?").run(std::filesystem::absolute(copy_path).string());
    } catch (const DamagedReceipt& error) {
        throw InputError({run_path}, std::string("a receipt cannot be read: ") + error.what(),
                         "Copy the run again");
    } catch (const sqlite::Error& error) {
        std::error_code never_made;
        std::filesystem::remove(copy_path, never_made);
        throw InputError({copy_path}, std::string("the copy cannot be made: ") + error.what(),
                         "Check the folder, its permissions and the free space");
    }
    const bool lost_signature =
        RunEvidence(draft).envelopes().empty() && !RunEvidence(run_path).envelopes().empty();
    return std::string(
               "It keeps each text's hash, from which a short text can be guessed, and the names of routes, "
               "models and cases.") +
           (lost_signature
                ? " It is not signed, since the run's receipts cover a name or a query that had to go."
                : "");
}

}  // namespace isoprobe
