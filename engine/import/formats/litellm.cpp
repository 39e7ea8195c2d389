// LiteLLM's StandardLoggingPayload.
#include "engine/import/formats/log_entry.h"

namespace isoprobe {

std::optional<LogRows> read_litellm(const DatasetIndex& rows, const SharedLogFacts& /*facts*/) {
    if (!has_columns(rows, {"messages", "response", "startTime", "model"})) return std::nullopt;
    return adapt_rows(rows, {"cached", trace_column}, {"custom_llm_provider"}, [](LogEntry& entry) {
        const std::string call = as_text(entry["call_type"]);
        if (call != "null" && call.find("completion") == std::string::npos &&
            call.find("responses") == std::string::npos && call.find("messages") == std::string::npos)
            return false;
        entry.set("route", first_of({entry["model_group"], entry["model"]}));
        entry.set("time", entry["startTime"]);
        entry.set(trace_column, entry.plain("trace_id"));
        entry.set("cached", entry["cache_hit"]);
        entry.set_prompt({}, entry["messages"]);
        entry.set_parameters(entry["model_parameters"]);
        const Json response = entry["response"];
        if (!entry.set_response(response) && response.is_string()) entry.set("output", response);
        entry.set("upstream", entry["model_id"]);
        if (entry["status"] == "failure")
            entry.set("error", first_of({entry.plain("error_str"), "the call failed"}));
        // Its placeholders would all agree.
        if (dump(response).find("redacted-by-litellm") != std::string::npos)
            throw std::invalid_argument("LiteLLM left the texts out of this log (turn_off_message_logging)");
        return true;
    });
}

}  // namespace isoprobe
