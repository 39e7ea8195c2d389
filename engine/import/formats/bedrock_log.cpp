// Amazon Bedrock's model invocation logs.
#include <algorithm>

#include "engine/import/formats/log_entry.h"
#include "engine/providers/wire.h"

namespace isoprobe {
namespace {

/// InvokeModel passes on each vendor's own form, and for a stream the list of its events.
void set_bedrock_output(LogEntry& entry, const Json& body) {
    if (value_at(body, "/0/type") == "message_start") {
        try {
            entry.set_response(
                wire::messages.join([&](const auto& take) { std::ranges::for_each(body, take); }));
        } catch (const wire::BadReply& bad) {
            entry.set("error", bad.what());
        }
        return;
    }
    if (entry.set_response(body)) return;
    for (const auto& [text, ending] : {std::pair{"/generation", "/stop_reason"},
                                       {"/results/0/outputText", "/results/0/completionReason"},
                                       {"/outputs/0/text", "/outputs/0/stop_reason"},
                                       {"/completion", "/stop_reason"},
                                       {"/text", "/finish_reason"}}) {
        if (!value_at(body, text).is_string()) continue;
        entry.set("output", value_at(body, text));
        return entry.set("finish_reason", value_at(body, ending));
    }
    entry.set("error", body.is_null() ? "the log does not hold the reply"
                                      : "the reply is in a form that isoprobe does not know");
}

}  // namespace

std::optional<LogRows> read_bedrock_log(const DatasetIndex& rows, const SharedLogFacts& /*facts*/) {
    if (!has_columns(rows, {"schemaType", "modelId", "input"})) return std::nullopt;
    return adapt_rows(rows, {"region"}, {"operation"}, [](LogEntry& entry) {
        const Json input = entry["input"], output = entry["output"];
        const Json body = opened_json(member(output, "outputBodyJson"));
        if (entry["schemaType"] != "ModelInvocationLog" || body.contains("embedding") ||
            body.contains("embeddings"))
            return false;
        const std::string model = as_text(entry["modelId"]);
        entry.set("route", model.substr(model.rfind('/') + 1));  // an ARN begins with the account's number
        entry.set("region", first_of({entry["inferenceRegion"], entry["region"]}));
        entry.set("time", entry["timestamp"]);
        entry.set("output", {});
        entry.set_request(opened_json(member(input, "inputBodyJson")));
        set_bedrock_output(entry, body);
        if (!entry["errorCode"].is_null()) entry.set("error", entry["errorCode"]);
        return true;
    });
}

}  // namespace isoprobe
