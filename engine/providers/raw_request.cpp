#include "engine/providers/raw_request.h"

#include <algorithm>
#include <array>

#include "engine/base/json.h"
#include "engine/base/json_text.h"
#include "engine/base/text.h"
#include "engine/providers/thinking.h"

namespace isoprobe {
namespace {

constexpr std::array prompt_fields{"system", "instructions", "messages", "input"};
/// They say who asked, or how the reply comes back.
constexpr std::array delivery_fields{"model",
                                     "stream",
                                     "stream_options",
                                     "user",
                                     "metadata",
                                     "store",
                                     "safety_identifier",
                                     "prompt_cache_key",
                                     "prompt_cache_retention",
                                     "cache_control",
                                     "include"};

const std::map<std::string, std::vector<std::string>>& parameter_fields() {
    static const std::map<std::string, std::vector<std::string>> fields{
        {"temperature", {"temperature"}},
        {"top_p", {"top_p"}},
        {"top_k", {"top_k"}},
        {"seed", {"seed", "random_seed"}},
        {"stop", {"stop", "stop_sequences"}},
        {"max_tokens", {"max_tokens", "max_completion_tokens", "max_output_tokens"}},
        {"logprobs", {"logprobs", "top_logprobs"}}};
    return fields;
}

/// Empty if the field holds none.
std::string parameter_in_field(const std::string& field) {
    for (const auto& [name, fields] : parameter_fields()) {
        if (std::ranges::count(fields, field) > 0) return name;
    }
    return "";
}

/// By name, each as it was written. Nulls and empty lists ask nothing, and are left out.
std::map<std::string, std::string_view> request_fields(const RawRequest& request) {
    std::map<std::string, std::string_view> fields;
    each_json_member(trim(request.body), [&](const std::string& name, std::string_view value) {
        if (value != "null" && value != "[]") fields[name] = value;
    });
    return fields;
}

OrderedJson parsed_field(const std::map<std::string, std::string_view>& fields, const std::string& name) {
    const auto found = fields.find(name);
    return found == fields.end() ? OrderedJson() : OrderedJson::parse(found->second, nullptr, false);
}

/// Null for a tool that the provider runs, or that takes free text.
OrderedJson common_tool(const OrderedJson& given) {
    const OrderedJson& source = given.contains("function") ? given["function"] : given;
    if (!source.contains("name") ||
        (given.contains("type") && given["type"] != "function" && !given.contains("input_schema")))
        return {};
    OrderedJson tool{{"name", source["name"]}};
    for (const std::string key : {"description", "parameters", "input_schema", "strict"}) {
        if (source.contains(key) && !source[key].is_null())
            tool[key == "input_schema" ? "parameters" : key] = source[key];
    }
    if (!tool.contains("parameters"))
        tool["parameters"] = {{"type", "object"}, {"properties", OrderedJson::object()}};
    return tool;
}

OrderedJson common_tool_choice(const OrderedJson& choice) {
    if (!choice.is_object()) return choice;
    const OrderedJson& named = choice.contains("function") ? choice["function"] : choice;
    if (named.contains("name")) return {{"name", named["name"]}};
    const OrderedJson type = choice.value("type", OrderedJson());
    return type == "any" ? OrderedJson("required") : type;
}

bool is_common_choice(const OrderedJson& choice) {
    return choice.is_null() || choice == "auto" || choice == "none" || choice == "required" ||
           choice.contains("name");
}

OrderedJson common_format(const std::map<std::string, std::string_view>& fields) {
    OrderedJson format = parsed_field(fields, "response_format");
    for (const char* holder : {"text", "output_config"}) {
        if (const OrderedJson held = parsed_field(fields, holder); held.contains("format"))
            format = held["format"];
    }
    if (!format.contains("type") || format["type"] == "text") return {};
    const OrderedJson& source = format.contains("json_schema") ? format["json_schema"] : format;
    if (!source.contains("schema")) return OrderedJson::object();
    OrderedJson common{{"name", source.value("name", OrderedJson("reply"))}, {"schema", source["schema"]}};
    if (source.contains("strict")) common["strict"] = source["strict"];
    return common;
}

bool is_translatable_field(const std::string& name, const OrderedJson& value) {
    if (name == "text" || name == "output_config") return value.size() == value.count("format");
    if (name == "parallel_tool_calls") return value == true;
    if (name == "tool_choice")
        return !value.contains("disable_parallel_tool_use") && is_common_choice(common_tool_choice(value));
    if (name.ends_with("_penalty")) return value == 0;
    if (name == "tools")
        return std::ranges::none_of(value,
                                    [](const OrderedJson& tool) { return common_tool(tool).is_null(); });
    return name == "response_format" || name == "n" || !parameter_in_field(name).empty() ||
           std::ranges::count(delivery_fields, name) > 0;
}

std::string message_text(const Message& message) {
    if (message.role == "tool")
        return (message.is_error ? "error of " : "result of ") + message.tool_call_id + ": " +
               message.content + "\n";
    // A reply is compared without its thinking, so the app's copy of it must be too.
    std::string text = message.role + ": " +
                       (message.role == "assistant" ? without_thinking(message.content) : message.content) +
                       "\n";
    for (const ToolCall& call : message.tool_calls)
        text += call.id + ": " + call.name + "(" + call.arguments + ")\n";
    return text;
}

/// The first or the last text in a message, or in a list of them; null if there is none.
OrderedJson* outermost_text(OrderedJson& value, bool is_last) {
    if (value.is_string()) return &value;
    for (std::size_t step = 0; value.is_array() && step < value.size(); ++step) {
        if (OrderedJson* text = outermost_text(value[is_last ? value.size() - 1 - step : step], is_last))
            return text;
    }
    for (const char* key : {"text", "content", "output"}) {
        if (value.contains(key)) return outermost_text(value[key], is_last);
    }
    return nullptr;
}

}  // namespace

bool is_streamed(const RawRequest& request) {
    return json_member(trim(request.body), "stream") == "true";
}

Conversation conversation_in(const RawRequest& request) {
    const Json body = try_parse_json(request.body).value_or(Json());
    const bool is_responses = request.api == "openai-responses";
    return read_conversation(member(body, is_responses ? "instructions" : "system"),
                             member(body, is_responses ? "input" : "messages"));
}

Sampling sampling_in(const RawRequest& request) {
    const auto fields = request_fields(request);
    Sampling sampling;
    for (const auto& [field, text] : fields) {
        const std::string name = parameter_in_field(field);
        const OrderedJson value = name.empty() ? OrderedJson() : parsed_field(fields, field);
        if (name == "stop") {
            sampling.values[name] = dump(value.is_array() ? value : OrderedJson::array({value}));
        } else if (name == "logprobs" && value == true) {
            sampling.values.try_emplace(name, "0");
        } else if (value.is_number()) {
            sampling.values[name] = dump(value);
        }
    }
    return sampling;
}

Sampling tools_in(const RawRequest& request) {
    const auto fields = request_fields(request);
    OrderedJson tools;
    for (const OrderedJson& given : parsed_field(fields, "tools")) {
        if (OrderedJson tool = common_tool(given); !tool.is_null()) tools.push_back(std::move(tool));
    }
    return Sampling().with({{{"tools", dump(tools)},
                             {"tool_choice", dump(common_tool_choice(parsed_field(fields, "tool_choice")))},
                             {"response_format", dump(common_format(fields))}}});
}

const std::vector<std::string>& fields_of_parameter(const std::string& name) {
    static const std::vector<std::string> none;
    return parameter_fields().contains(name) ? parameter_fields().at(name) : none;
}

std::string untranslatable_in(const RawRequest& request) {
    const auto fields = request_fields(request);
    for (const auto& [name, text] : fields) {
        if (std::ranges::count(prompt_fields, name) == 0 &&
            !is_translatable_field(name, parsed_field(fields, name)))
            return "this value of " + in_quotes(name);
    }
    const std::string part = conversation_in(request).other_part;
    return part.empty() ? "" : "a part of the type " + in_quotes(part);
}

RequestText request_text(const RawRequest& request, const ParameterNames& overridden) {
    RequestText written{"", std::string::npos};
    for (const Message& message : with_numbered_calls(conversation_in(request).messages)) {
        if (message.role == "assistant") written.opening = std::min(written.opening, written.text.size());
        written.text += message_text(message);
    }
    written.opening = std::min(written.opening, written.text.size());
    for (const auto& [name, value] : request_fields(request)) {
        if (std::ranges::count(prompt_fields, name) + std::ranges::count(delivery_fields, name) > 0 ||
            overridden.contains(parameter_in_field(name)))
            continue;
        const bool is_providers_id =
            name == "previous_response_id" || name == "conversation" || name == "container";
        written.text += name + ": " + (is_providers_id ? "an id" : std::string(value)) + "\n";
    }
    return written;
}

RawRequest with_text_around(RawRequest request, const std::string& before, const std::string& after) {
    OrderedJson body = OrderedJson::parse(request.body);
    OrderedJson *first = nullptr, *last = nullptr;
    for (const char* field : prompt_fields) {
        if (!body.contains(field) || body[field].is_null()) continue;
        if (first == nullptr) first = outermost_text(body[field], false);
        last = outermost_text(body[field], true);
    }
    if (first != nullptr) first->get_ref<std::string&>().insert(0, before);
    if (last != nullptr) last->get_ref<std::string&>() += after;
    request.body = dump(body);
    return request;
}

}  // namespace isoprobe
