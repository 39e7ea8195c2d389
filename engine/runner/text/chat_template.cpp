#include "engine/runner/text/chat_template.h"

#include <algorithm>
#include <ctime>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/runner/jinja/printing.h"
#include "engine/runner/models/json_file.h"

namespace isoprobe::runner {
namespace {

using jinja::TemplateError;
using jinja::Value;

Value with_entry(const Value& dict, const Value& key, const Value& value) {
    jinja::Dict entries = *dict.get<jinja::Dict>();
    const auto found = std::ranges::find(entries, key, &jinja::Dict::value_type::first);
    found == entries.end() ? void(entries.emplace_back(key, value)) : void(found->second = value);
    return entries;
}

Value text_content(const Value& message) {
    Value content = message.at("content");
    if (content.get<jinja::Text>() != nullptr) return content;
    if (content.is_absent() && message.at("tool_calls").is_true()) return "";
    if (content.get<jinja::List>() == nullptr) throw TemplateError("a message's content must be text");
    jinja::Text text;
    for (const Value& part : content.items()) {
        if (part.at("text").get<jinja::Text>() == nullptr)
            throw TemplateError("only text parts are supported");
        text += part.at("text").text();
    }
    return text;
}

/// Templates take arguments as an object, where the API has them as text.
Value with_parsed_arguments(const Value& call) {
    const Value function = call.at("function");
    const Value arguments = function.is_defined() ? function.at("arguments") : Value();
    const Value parsed = arguments.get<jinja::Text>() != nullptr
                             ? Value::from_json(jinja::utf8_of(arguments.text()))
                             : Value();
    return parsed.is_defined() ? with_entry(call, "function", with_entry(function, "arguments", parsed))
                               : call;
}

Value message_for_template(const Value& given) {
    // Some templates build a special token from the role, so it is one of ours and not the request's text.
    const std::array roles{"system", "user", "assistant", "tool"};
    const Value asked = given.at("role") == "developer" ? "system" : given.at("role");
    const auto* role = std::ranges::find_if(roles, [&](const char* each) { return asked == each; });
    if (role == roles.end()) throw TemplateError("a message's role must be system, user, assistant or tool");
    Value message = with_entry(with_entry(given, "role", *role), "content", text_content(given));
    if (!given.at("tool_calls").is_true()) return message;
    jinja::List calls = given.at("tool_calls").items();
    for (Value& call : calls) call = with_parsed_arguments(call);
    return with_entry(message, "tool_calls", calls);
}

/// Today's date would give another prompt each day.
Value fixed_date(const jinja::Arguments& arguments) {
    const std::tm date{.tm_mday = 26, .tm_mon = 6, .tm_year = 124, .tm_wday = 5, .tm_yday = 207};
    std::array<char, 256> text{};
    return jinja::text_of({text.data(), std::strftime(text.data(), text.size(),
                                                      jinja::utf8_of(arguments(0).text()).c_str(), &date)},
                          jinja::from_request);
}

std::vector<Tokenizer::Segment> segments_of(const jinja::Text& text) {
    std::vector<Tokenizer::Segment> segments;
    const auto is_trusted = [](char32_t character) { return (character & jinja::from_request) == 0; };
    for (auto first = text.begin(), end = first; first != text.end(); first = end) {
        end = std::find_if(first, text.end(),
                           [&](char32_t each) { return is_trusted(each) != is_trusted(*first); });
        segments.push_back({jinja::utf8_of(jinja::Text(first, end)), is_trusted(*first)});
    }
    return segments;
}

}  // namespace

ChatTemplate::ChatTemplate(const ModelFiles& files) {
    const jinja::WorkLimit limit;
    std::map<std::string, std::string> sources;
    if (const auto path = files.find("tokenizer_config.json")) {
        const JsonFile config(*path);
        for (const Json& each : config["chat_template"])
            sources[each.is_string() ? "default" : string_member(each, "name")] =
                each.is_string() ? as_text(each) : string_member(each, "template");
        for (const char* name : {"bos_token", "eos_token", "unk_token", "pad_token"}) {
            const Json& token = config[name].is_object() ? member(config[name], "content") : config[name];
            if (token.is_string()) special_tokens_[name] = jinja::text_of(as_text(token));
        }
    }
    if (const auto path = files.find("chat_template.jinja")) sources = {{"default", read_text_file(*path)}};
    if (sources["default"].empty()) problem_ = "it has no chat template";
    try {
        usual_ = jinja::parse_template(sources["default"]);
        with_tools_ = sources.contains("tool_use") ? jinja::parse_template(sources["tool_use"]) : usual_;
    } catch (const TemplateError& error) {
        problem_ = std::string("its chat template cannot be read: ") + error.what();
    }
}

std::vector<Tokenizer::Segment> ChatTemplate::render(std::string_view request) const {
    if (!problem_.empty()) throw TemplateError(problem_);
    const jinja::WorkLimit limit;
    const Value fields = Value::from_json(request);
    if (fields.at("messages").get<jinja::List>() == nullptr || !fields.at("messages").is_true())
        throw TemplateError("messages must be a list that is not empty");
    jinja::List messages = fields.at("messages").items();
    for (Value& message : messages) message = message_for_template(message);

    jinja::Variables variables = special_tokens_;
    const Value given = fields.at("chat_template_kwargs"), tools = fields.at("tools");
    if (!given.is_absent() && given.get<jinja::Dict>() == nullptr)
        throw TemplateError("chat_template_kwargs must be an object");
    for (const auto& [name, value] : given.is_absent() ? jinja::Dict() : *given.get<jinja::Dict>())
        variables.try_emplace(jinja::utf8_of(name.text()), value);
    variables.try_emplace("documents", Value::None());
    variables["messages"] = messages;
    variables["tools"] = tools.is_true() ? tools : Value::None();
    variables["add_generation_prompt"] = fields.at("add_generation_prompt") != false;
    variables["strftime_now"] = jinja::Function(fixed_date);
    variables["raise_exception"] = jinja::Function([](const jinja::Arguments& arguments) -> Value {
        throw TemplateError(printable(jinja::utf8_of(jinja::printed(arguments(0))), 300));
    });
    return segments_of((tools.is_true() ? with_tools_ : usual_)(variables));
}

}  // namespace isoprobe::runner
