#include "engine/import/formats/log_entry.h"

#include <algorithm>
#include <array>

#include "engine/base/text.h"
#include "engine/providers/conversation.h"
#include "engine/providers/wire.h"

namespace isoprobe {
namespace {

const wire::Protocol* protocol_of_body(const Json& body) {
    if (!value_at(body, "/choices/0/message").is_null()) return &wire::chat;
    if (!value_at(body, "/choices/0/text").is_null()) return &wire::completions;
    if (member(body, "object") == "response") return &wire::responses;
    if (body.contains("stop_reason") && member(body, "content").is_array()) return &wire::messages;
    if (body.contains("stopReason")) return &wire::converse;
    return body.contains("candidates") ? &wire::generate_content : nullptr;
}

}  // namespace

Json LogEntry::plain(const std::string& column) const {
    const auto cell = record_.cells.find(column);
    if (cell == record_.cells.end()) return {};
    return cell->second.is_json ? try_parse_json(cell->second.text).value_or(Json())
                                : Json(cell->second.text);
}

Json LogEntry::operator[](const std::string& column) const {
    return opened_json(plain(column));
}

void LogEntry::set(const std::string& field, const Json& value) {
    fields_[field] = value.is_null() ? std::nullopt : std::optional(Cell{as_text(value), !value.is_string()});
}

void LogEntry::set_prompt(const Json& system, const Json& messages) {
    const Json all = chat_messages(with_numbered_calls(read_conversation(system, messages).messages));
    set("prompt", messages.empty() ? Json() : all);
}

void LogEntry::set_parameters(const Json& parameters) {
    constexpr std::array of_delivery{"stream",
                                     "stream_options",
                                     "user",
                                     "metadata",
                                     "store",
                                     "model",
                                     "timeout",
                                     "max_retries",
                                     "extra_headers",
                                     "safety_identifier",
                                     "prompt_cache_key",
                                     "requestMetadata",
                                     "max_connections"};
    Json kept = Json::object();
    for (const auto& [name, value] : parameters.items()) {
        if (!value.empty() && std::ranges::count(of_delivery, name) == 0) kept[name] = value;
    }
    set("parameters", kept.empty() ? Json() : kept);
}

void LogEntry::set_request(const Json& body) {
    Json rest = body.is_object() ? body : Json::object();
    const auto take = [&](const char* name) { return std::exchange(rest[name], nullptr); };
    const Json system = first_of({take("system"), take("instructions")});
    set_prompt(system, first_of({take("messages"), take("input"), take("prompt"), take("inputText")}));
    set_parameters(rest);
}

bool LogEntry::set_response(const Json& body) try {
    if (const wire::Protocol* protocol = protocol_of_body(body)) {
        set_reply(protocol->read(body));
    } else if (member(body, "role") == "assistant") {
        set_reply(wire::chat.read({{"choices", Json::array({{{"message", body}}})}}));
    } else {
        return false;
    }
    return true;
} catch (const wire::BadReply& bad) {
    set("error", bad.what());
    return true;
}

void LogEntry::set_reply(const Reply& reply) {
    set("output", reply.text);
    const auto set_if_any = [&](const std::string& field, const std::string& value) {
        if (!value.empty()) set(field, value);
    };
    set_if_any("tool_calls", reply.tool_calls);
    set_if_any("finish_reason", reply.finish_reason);
    set_if_any("reply_id", reply.id);
    set_if_any("logprobs", encode_logprobs(reply.logprobs));
    for (const auto& [attribute, value] : reply.served) set_if_any(attribute, value);
    if (reply.prompt_tokens) set("prompt_tokens", *reply.prompt_tokens);
}

Row LogEntry::row() && {
    for (auto& [field, cell] : fields_) {
        cell ? void(record_.cells[field] = std::move(*cell)) : void(record_.cells.erase(field));
    }
    return std::move(record_);
}

const Json& value_at(const Json& value, std::string_view pointer) {
    static const Json null;
    const Json::json_pointer path{std::string(pointer)};
    return value.contains(path) ? value[path] : null;
}

Json first_of(std::initializer_list<Json> values) {
    for (const Json& value : values) {
        if (!value.is_null() && !(value.is_string() && value.get_ref<const std::string&>().empty()))
            return value;
    }
    return {};
}

Json opened_json(const Json& value) {
    if (!value.is_string()) return value;
    const std::string_view text = trim(value.get_ref<const std::string&>());
    return text.starts_with('{') || text.starts_with('[') ? try_parse_json(text).value_or(value) : value;
}

bool has_columns(const DatasetIndex& rows, std::initializer_list<const char*> names) {
    return std::ranges::all_of(
        names, [&](const char* name) { return std::ranges::count(rows.outline.columns, name) > 0; });
}

LogRows adapt_rows(DatasetIndex records, const std::vector<std::string>& fields,
                   std::set<std::string> attributes, std::function<bool(LogEntry&)> adapt) {
    std::vector<std::string> columns = fields;
    columns.insert(columns.end(),
                   {"route", "prompt", "parameters", "output", "tool_calls", "finish_reason", "error", "time",
                    "model", "fingerprint", "upstream", "reply_id", "prompt_tokens", "logprobs"});
    const std::set<std::string> ours(columns.begin(), columns.end());
    std::ranges::copy_if(records.outline.columns, std::back_inserter(columns),
                         [&](const std::string& name) { return !ours.contains(name); });
    records.outline.columns = std::move(columns);
    records.row = [read = std::move(records.row), adapt = std::move(adapt),
                   path = records.outline.path](std::size_t number) {
        Row record = read(number);
        const int line = record.line;
        LogEntry entry(std::move(record));
        try {
            return adapt(entry) ? std::move(entry).row() : Row{line};
        } catch (const Json::exception& error) {
            throw InputError({path, line},
                             "this record is not shaped as its format says: " + printable(error.what()),
                             "Remove it");
        } catch (const std::invalid_argument& error) {
            throw InputError({path, line}, error.what(), "Leave out this file, or make a table of it");
        }
    };
    return {std::move(records), std::move(attributes)};
}

}  // namespace isoprobe
