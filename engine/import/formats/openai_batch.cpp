// The output files of OpenAI's Batch API, and the input files that hold their prompts.
#include "engine/base/text.h"
#include "engine/import/formats/log_entry.h"

namespace isoprobe {
namespace {

void note_batch_requests(const DatasetIndex& rows, LogFacts& facts) {
    for (std::size_t number = 0; number < rows.size; ++number) {
        const Row row = rows.row(number);
        const std::string& id = rows.outline.require_cell(row, "custom_id").text;
        const std::string& body = rows.outline.require_cell(row, "body").text;
        if (facts.batch_requests.try_emplace(id, body).first->second != body)
            throw InputError({rows.outline.path, row.line},
                             "the custom_id " + in_quotes(id) + " stands for two different requests",
                             "Import each batch on its own, or name only the output files");
    }
}

}  // namespace

std::optional<LogRows> read_openai_batch(const DatasetIndex& rows, const SharedLogFacts& facts) {
    if (has_columns(rows, {"custom_id", "url", "body"})) {
        note_batch_requests(rows, *facts);
        return LogRows();
    }
    if (!has_columns(rows, {"custom_id", "response"}) ||
        !(has_columns(rows, {"error"}) || LogEntry(rows.row(0))["response"].contains("body")))
        return std::nullopt;
    return adapt_rows(rows, {"case"}, {}, [facts](LogEntry& entry) {
        const auto request = facts->batch_requests.find(as_text(entry.plain("custom_id")));
        if (request != facts->batch_requests.end()) {
            const Json body = opened_json(request->second);
            entry.set_request(body);
            entry.set("route", member(body, "model"));
        } else {
            entry.set("case", entry.plain("custom_id"));
        }
        const Json response = entry["response"];
        const Json& body = member(response, "body");
        entry.set("time", first_of({member(body, "created"), member(body, "created_at")}));
        entry.set_response(body);
        if (const Json error = first_of({entry["error"], member(body, "error")}); !error.empty())
            entry.set("error", first_of({member(error, "message"), error}));
        return true;
    });
}

}  // namespace isoprobe
