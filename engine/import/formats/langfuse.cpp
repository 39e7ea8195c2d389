// Langfuse's observations, from its API or an export.
#include "engine/import/formats/log_entry.h"

namespace isoprobe {

std::optional<LogRows> read_langfuse(const DatasetIndex& rows, const SharedLogFacts& /*facts*/) {
    if (!has_columns(rows, {"type", "input", "output"}) ||
        !(has_columns(rows, {"traceId", "startTime"}) || has_columns(rows, {"trace_id", "start_time"})))
        return std::nullopt;
    return adapt_rows(rows, {trace_column}, {"environment", "version", "release"}, [](LogEntry& entry) {
        if (entry["type"] != "GENERATION") return false;
        const Json model =
            first_of({entry["model"], entry["provided_model_name"], entry["providedModelName"]});
        entry.set("route", model);
        entry.set("model", model);
        entry.set(trace_column, first_of({entry.plain("traceId"), entry.plain("trace_id")}));
        entry.set("time", first_of({entry["startTime"], entry["start_time"]}));
        // Both are whatever the program logged.
        Json input = entry["input"];
        Json parameters = first_of({entry["modelParameters"], entry["model_parameters"]});
        if (input.contains("messages")) {
            entry.set_prompt(member(input, "system"), input["messages"]);
            input.erase("messages");
            input.erase("system");
            if (parameters.is_object()) input.update(parameters);
            parameters = input;
        } else {
            entry.set_prompt({}, input.is_array() ? input : first_of({entry.plain("input")}));
        }
        entry.set_parameters(parameters);
        entry.set_response(entry["output"]);
        if (entry["level"] == "ERROR")
            entry.set("error", first_of({entry.plain("statusMessage"), entry.plain("status_message"),
                                         "the call failed"}));
        return true;
    });
}

}  // namespace isoprobe
