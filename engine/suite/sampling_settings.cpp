#include "engine/suite/sampling_settings.h"

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/suite/setting_json.h"

namespace isoprobe {
namespace {

/// Each is {name, description, parameters, strict}, also inside OpenAI's wrapper.
OrderedJson read_tools(const Setting& setting) {
    const OrderedJson given = setting_or_file_as_json(setting);
    const std::string remedy = "Write a list of {name, description, parameters}";
    if (!given.is_array()) setting.fail("tools is not a list", remedy);
    OrderedJson tools;
    for (const OrderedJson& entry : given) {
        OrderedJson tool = entry.contains("function") ? entry["function"] : entry;
        if (!tool.contains("name") || !tool["name"].is_string()) setting.fail("a tool has no name", remedy);
        tool.erase("type");
        for (const auto& [key, value] : tool.items()) {
            const std::vector<std::string> known{"name", "description", "parameters", "strict"};
            if (std::ranges::count(known, key) == 0)
                setting.fail("unknown key " + in_quotes(key) + " in a tool", suggest(key, known));
        }
        if (!tool.contains("parameters"))
            tool["parameters"] = {{"type", "object"}, {"properties", OrderedJson::object()}};
        tools.push_back(std::move(tool));
    }
    return tools;
}

OrderedJson read_tool_choice(const Setting& setting) {
    if (setting.is_map()) {
        setting.allow_only({"name", "type", "function"});
        return {
            {"name", (setting["function"] ? setting["function"] : setting).require("name", "TOOL").text()}};
    }
    return setting.one_of({"auto", "none", "required"});
}

/// {} for any JSON, or {name, schema, strict}. OpenAI's own spelling is taken too.
OrderedJson read_response_format(const Setting& setting) {
    if (!setting.is_map())
        return setting.one_of({"json", "json_object", "text"}) == "text" ? OrderedJson()
                                                                         : OrderedJson::object();
    setting.allow_only({"schema", "name", "strict", "type", "json_schema"});
    if (setting["type"] && setting["type"].text() != "json_schema")
        return read_response_format(setting["type"]);
    if (setting["json_schema"]) return read_response_format(setting["json_schema"]);
    OrderedJson format{{"name", setting["name"].text_or("reply")},
                       {"schema", setting_or_file_as_json(setting.require("schema", "schema.json"))}};
    if (const Setting strict = setting["strict"]) format["strict"] = strict.boolean();
    return format;
}

OrderedJson parameter_value(const Setting& value) {
    using Limits = std::numeric_limits<long long>;
    const std::string& key = value.key();
    if (!value) return nullptr;
    if (key == "temperature") return value.number(0, 100);
    if (key == "top_p") return value.number(0, 1);
    if (key == "top_k") return value.whole_number(-1, 1 << 30);
    if (key == "seed") return value.whole_number(Limits::min(), Limits::max());
    if (key == "max_tokens") return value.whole_number(1, 1 << 30);
    if (key == "logprobs") {
        if (parse_number(value.text())) return value.whole_number(0, 20);
        return value.boolean() ? OrderedJson(2)
                               : OrderedJson();  // the runner-up tells a near-tie from a real change
    }
    if (key == "tools") return read_tools(value);
    if (key == "tool_choice") return read_tool_choice(value);
    if (key == "response_format") return read_response_format(value);
    OrderedJson stops = OrderedJson::array();
    for (const Setting& stop : value.items()) stops.push_back(stop.text());
    return stops;
}

}  // namespace

Sampling read_parameters(const Setting& owner) {
    const Setting inner = owner["sampling"];
    inner.allow_only({"temperature", "top_p", "top_k", "seed", "max_tokens", "stop", "logprobs", "tools",
                      "tool_choice", "response_format"});
    Sampling sampling;
    for (const Setting& value : inner.entries()) sampling.values[value.key()] = dump(parameter_value(value));
    for (const char* key : {"tools", "tool_choice", "response_format"}) {
        if (!owner[key].exists()) continue;
        if (inner[key].exists())
            owner[key].fail(std::string(key) + " is also under sampling", "Keep one of the two");
        sampling.values[key] = dump(parameter_value(owner[key]));
    }
    return sampling;
}

}  // namespace isoprobe
