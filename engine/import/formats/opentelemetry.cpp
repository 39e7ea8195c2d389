// OpenTelemetry's GenAI spans, as OTLP JSON or as the SDK's console exporter prints them.
#include <algorithm>

#include "engine/base/json_text.h"
#include "engine/import/formats/log_entry.h"
#include "engine/providers/wire.h"
#include "engine/table/json_rows.h"

namespace isoprobe {
namespace {

/// OTLP wraps each value in an object that names its type.
Json from_any_value(const Json& wrapped);

Json from_key_values(const Json& list) {
    Json object = Json::object();
    for (const Json& each : list) object[string_member(each, "key")] = from_any_value(member(each, "value"));
    return object;
}

Json from_any_value(const Json& wrapped) {
    if (wrapped.contains("kvlistValue")) return from_key_values(member(wrapped["kvlistValue"], "values"));
    if (wrapped.contains("intValue")) return try_parse_json(as_text(wrapped["intValue"])).value_or(Json());
    if (!wrapped.contains("arrayValue")) return wrapped.empty() ? Json() : wrapped.front();
    Json list = Json::array();
    std::ranges::transform(member(wrapped["arrayValue"], "values"), std::back_inserter(list), from_any_value);
    return list;
}

void set_span_output(LogEntry& entry, const Json& message) {
    if (message.is_null()) return;
    Reply reply{.finish_reason = string_member(message, "finish_reason")};
    for (const Json& part : member(message, "parts")) {
        if (member(part, "type") == "text") reply.text += string_member(part, "content");
        if (member(part, "type") == "tool_call")
            wire::add_tool_call(reply, member(part, "name"), member(part, "arguments"));
    }
    entry.set_reply(reply);
}

bool adapt_span(LogEntry& entry) {
    const Json listed = entry["attributes"];
    const Json attributes = listed.is_array() ? from_key_values(listed) : listed;
    const auto gen_ai = [&](const std::string& name) {
        return opened_json(member(attributes, "gen_ai." + name));
    };
    const Json operation = gen_ai("operation.name");
    if (operation != "chat" && operation != "text_completion" && operation != "generate_content")
        return false;
    entry.set("attributes", attributes);
    entry.set(trace_column, first_of({entry.plain("traceId"), member(entry["context"], "trace_id")}));
    entry.set("route", gen_ai("request.model"));
    entry.set("model", gen_ai("response.model"));
    entry.set("reply_id", gen_ai("response.id"));
    entry.set("provider", first_of({gen_ai("provider.name"), gen_ai("system")}));
    entry.set("server", member(attributes, "server.address"));
    entry.set("prompt_tokens", gen_ai("usage.input_tokens"));
    entry.set("fingerprint", first_of({member(attributes, "openai.response.system_fingerprint"),
                                       gen_ai("openai.response.system_fingerprint")}));
    entry.set("time", first_of({entry["startTimeUnixNano"], entry["start_time"]}));
    entry.set("finish_reason", value_at(gen_ai("response.finish_reasons"), "/0"));
    entry.set_prompt(gen_ai("system_instructions"), gen_ai("input.messages"));
    Json parameters{{"tools", gen_ai("tool.definitions")}, {"output", gen_ai("output.type")}};
    constexpr std::string_view of_request = "gen_ai.request.";
    for (const auto& [name, value] : attributes.items()) {
        if (name.starts_with(of_request)) parameters[name.substr(of_request.size())] = value;
    }
    entry.set_parameters(parameters);
    set_span_output(entry, value_at(gen_ai("output.messages"), "/0"));
    if (gen_ai("output.messages").is_null())
        entry.set("error", "the span holds no messages, since the program did not opt in to recording them");
    const Json status = entry["status"];
    const Json code = first_of({member(status, "code"), member(status, "status_code")});
    if (code == 2 || as_text(code).ends_with("ERROR") || attributes.contains("error.type"))
        entry.set("error", first_of({member(status, "message"), member(status, "description"),
                                     member(attributes, "error.type"), "the call failed"}));
    return true;
}

LogRows adapt_spans(DatasetIndex spans) {
    return adapt_rows(std::move(spans), {"provider", "server", trace_column}, {"provider", "server"},
                      adapt_span);
}

}  // namespace

std::optional<LogRows> read_otlp(const NamedFile& file, std::string_view first,
                                 const SharedLogFacts& /*facts*/) {
    if (json_member(first, "resourceSpans").empty()) return std::nullopt;
    return adapt_spans(index_json_rows(file, [](std::string_view request, const auto& add) {
        each_json_entry(json_member(request, "resourceSpans"), [&](std::string_view resource) {
            each_json_entry(json_member(resource, "scopeSpans"), [&](std::string_view scope) {
                each_json_entry(json_member(scope, "spans"), add);
            });
        });
    }));
}

std::optional<LogRows> read_console_spans(const DatasetIndex& rows, const SharedLogFacts& /*facts*/) {
    if (!has_columns(rows, {"attributes", "context", "start_time"})) return std::nullopt;
    return adapt_spans(rows);
}

}  // namespace isoprobe
