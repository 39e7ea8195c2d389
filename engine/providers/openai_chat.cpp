// OpenAI's Chat Completions, which most services and engines also speak.
#include "engine/base/text.h"
#include "engine/providers/conversation.h"
#include "engine/providers/wire.h"

namespace isoprobe::wire {
namespace {

/// OpenAI's reasoning models refuse max_tokens, and Ollama and old Azure versions do not know its successor.
const char* token_cap_name(const Route& route) {
    const bool new_azure =
        route.api == "azure" && (route.api_version.empty() || route.api_version >= "2024-09");
    const bool openai = route.url.find("api.openai.com") != std::string::npos;
    return new_azure || openai || api_named(route.api).wants_max_completion_tokens ? "max_completion_tokens"
                                                                                   : "max_tokens";
}

/// It refuses the fields that it does not know, such as `seed` and `stream_options`.
bool is_mistral(const Route& route) {
    return route.url.starts_with("https://api.mistral.ai/");
}

OrderedJson write_chat(const Question& question) {
    OrderedJson body = {{"model", question.route.model}, {"messages", chat_messages(question.messages)}};
    question.copy(body, {{"temperature", "temperature"},
                         {"top_p", "top_p"},
                         {"top_k", "top_k"},
                         {"seed", is_mistral(question.route) ? "random_seed" : "seed"},
                         {"stop", "stop"},
                         {"max_tokens", token_cap_name(question.route)},
                         {"tool_choice", "tool_choice"}});
    if (const OrderedJson& alternatives = question["logprobs"]; !alternatives.is_null()) {
        body["logprobs"] = true;
        if (alternatives > 0) body["top_logprobs"] = alternatives;
    }
    if (!question["tools"].is_null()) body["tools"] = function_tools(question["tools"]);
    if (question["tool_choice"].is_object())
        body["tool_choice"] = {{"type", "function"}, {"function", question["tool_choice"]}};
    if (const OrderedJson& format = question["response_format"]; !format.is_null()) {
        body["response_format"] = {{"type", format.empty() ? "json_object" : "json_schema"}};
        if (!format.empty()) body["response_format"]["json_schema"] = format;
    }
    if (question.route.api == "openrouter") {
        // Else it drops the parameters that an upstream lacks, and the middle of a prompt that is too long.
        body["provider"] = {{"require_parameters", true}};
        body["plugins"].push_back({{"id", "context-compression"}, {"enabled", false}});
    }
    if (question.route.stream) {
        body["stream"] = true;
        if (api_named(question.route.api).takes_stream_options && !is_mistral(question.route))
            body["stream_options"] = {{"include_usage", true}};
    }
    return body;
}

bool are_whole_arguments(const Json& arguments) {
    if (!arguments.is_string()) return !arguments.is_null();
    const std::string_view text = trim(arguments.get_ref<const std::string&>());
    return text.ends_with('}') && try_parse_json(text);
}

/// Neither an id nor a name settles it alone: some servers repeat them with each piece, and some give none.
bool begins_another_call(const Json& call, const Json& piece) {
    const auto part = [](const Json& each, const char* key) -> const Json& {
        return member(member(each, "function"), key);
    };
    const auto is_blank = [](const Json& text) {
        return text.is_null() || (text.is_string() && text.get_ref<const std::string&>().empty());
    };
    const bool has_ids = !is_blank(member(call, "id")) && !is_blank(member(piece, "id"));
    const bool has_names = !is_blank(part(call, "name")) && !is_blank(part(piece, "name"));
    const Json& so_far = part(call, "arguments");
    if (has_ids && call["id"] != piece["id"]) return has_names || are_whole_arguments(so_far);
    if (!has_names) return false;
    if (part(call, "name") != part(piece, "name")) return true;
    if (!is_blank(part(piece, "arguments"))) return are_whole_arguments(so_far);
    return is_blank(member(call, "id")) && (is_blank(so_far) || are_whole_arguments(so_far));
}

void add_call_piece(StreamedParts& calls, const Json& piece) {
    const Json& index = member(piece, "index");
    Json* call = calls.with_id(index, string_member(piece, "id"));
    if (call == nullptr) call = calls.latest(index);
    if (call == nullptr || begins_another_call(*call, piece)) call = &calls.begin(index);
    keep_latest(*call, piece, {"id"});
    keep_latest((*call)["function"], member(piece, "function"), {"name"});
    append((*call)["function"]["arguments"], member(member(piece, "function"), "arguments"));
}

/// Mistral mixes strings and lists of chunks in one stream.
void append_content(Json& whole, const Json& piece) {
    if (whole.is_string() && piece.is_array()) whole = Json::array({whole});
    if (whole.is_array() && piece.is_string()) return whole.push_back(piece);
    append(whole, piece);
}

void add_chat_piece(Json& choice, StreamedParts& calls, const Json& piece) {
    const Json& delta = member(piece, "delta");
    Json& message = choice["message"];
    append_content(message["content"], member(delta, "content"));
    for (const char* key : {"refusal", "reasoning", "reasoning_content"})
        append(message[key], member(delta, key));
    for (const Json& call : member(delta, "tool_calls")) add_call_piece(calls, call);
    if (const Json& call = member(delta, "function_call"); call.is_object())
        add_call_piece(calls, {{"function", call}});
    append_logprobs(choice["logprobs"], member(piece, "logprobs"), member(delta, "content"));
}

Json join_chat(const Events& events) {
    StreamedParts calls;
    Json body =
        join_choices(events, [&](Json& choice, const Json& piece) { add_chat_piece(choice, calls, piece); });
    body["choices"][0]["message"]["tool_calls"] = std::move(calls).in_order();
    return body;
}

/// Content is a string, or a list of strings and chunks.
std::string text_of_content(const Json& content) {
    std::string text;
    for (const Json& part : content) text += part.is_string() ? as_text(part) : string_member(part, "text");
    return text;
}

Reply read_chat(const Json& body) {
    Reply reply;
    const Json& choice = first_choice(body, reply);
    const Json& message = member(choice, "message");
    if (!message.is_object() && reply.finish_reason != "content_filter")
        throw BadReply("the reply has no message: " + in_quotes(dump(body)));
    reply.text = text_of_content(member(message, "content"));
    std::string refusal;
    for (const Json& part : member(message, "content")) {
        reply.reasoning += text_of_content(member(part, "thinking"));
        refusal += string_member(part, "refusal");
    }
    if (refusal += string_member(message, "refusal"); !refusal.empty()) {
        reply.text += refusal;
        reply.finish_reason = "refusal";
    }
    reply.reasoning +=
        string_member(message, member(message, "reasoning").is_string() ? "reasoning" : "reasoning_content");
    for (const Json& call : member(message, "tool_calls")) {
        const Json& function = member(call, "function");
        if (const Json& custom = member(call, "custom"); custom.is_object()) {
            add_tool_call(reply, member(custom, "name"), member(custom, "input"));
        } else if (!call.is_null()) {
            add_tool_call(reply, member(function, "name"), member(function, "arguments"));
        }
    }
    // The answer to a request with `functions`.
    if (const Json& call = member(message, "function_call"); call.is_object() && reply.tool_calls.empty())
        add_tool_call(reply, member(call, "name"), member(call, "arguments"));
    reply.logprobs = read_choice_logprobs(member(choice, "logprobs"));
    return reply;
}

std::string upstream_of(const Json& body) {
    const Json& endpoints = member(member(body, "openrouter_metadata"), "endpoints");
    for (const Json& endpoint : endpoints.is_object() ? member(endpoints, "available") : endpoints) {
        if (member(endpoint, "selected") == true) return string_member(endpoint, "provider");
    }
    return string_member(body, "provider");
}

}  // namespace

OrderedJson function_tools(const OrderedJson& tools) {
    OrderedJson list = OrderedJson::array();
    for (const OrderedJson& tool : tools) list.push_back({{"type", "function"}, {"function", tool}});
    return list;
}

Json join_choices(const Events& events,
                  const std::function<void(Json& choice, const Json& piece)>& add_piece) {
    Json body = Json::object();
    Json choice = Json::object();
    bool done = false;
    events([&](const Json& event) {
        done = done || event == "[DONE]";
        require_no_error(member(event, "x_groq"));
        keep_latest(body, event,
                    {"id", "model", "system_fingerprint", "service_tier", "usage", "provider",
                     "openrouter_metadata"});
        keep_latest(body, member(event, "x_groq"), {"usage"});
        for (const Json& piece : member(event, "choices")) {
            if (member(piece, "index").is_number() && piece["index"] != 0) continue;
            keep_latest(choice, piece, {"finish_reason", "error"});
            add_piece(choice, piece);
        }
    });
    // A gateway may close a broken stream with [DONE], so the finish reason must be there too.
    require_stream_ended(done && choice.contains("finish_reason"));
    body["choices"].push_back(std::move(choice));
    return body;
}

const Json& first_choice(const Json& body, Reply& reply) {
    const Json& choices = member(body, "choices");
    if (!choices.is_array() || choices.empty())
        throw BadReply("the reply has no message: " + in_quotes(dump(body)));
    const Json& choice = choices[0];
    reply.finish_reason = string_member(choice, "finish_reason");
    if (is_broken_off(reply.finish_reason) || !member(choice, "error").is_null())
        throw BadReply("the provider broke off the reply: " + error_message(choice, reply.finish_reason),
                       dump(Json{{"error", member(choice, "error")}}));
    reply.id = string_member(body, "id");
    const Json& usage = member(body, "usage");
    reply.served = {
        {"model", string_member(body, "model")},
        {"fingerprint", string_member(body, "system_fingerprint")},
        {"weights", string_member(member(body, "metadata"), "weight_version")},
        {"upstream", upstream_of(body)},
        {"service_tier", string_member(usage.contains("service_tier") ? usage : body, "service_tier")}};
    reply.prompt_tokens = token_count(usage, "prompt_tokens");
    reply.completion_tokens = token_count(usage, "completion_tokens");
    reply.cached_tokens = token_count(member(usage, "prompt_tokens_details"), "cached_tokens");
    reply.cache_write_tokens = token_count(member(usage, "prompt_tokens_details"), "cache_write_tokens");
    return choice;
}

const Protocol chat{[](const Route&) -> std::string { return "/chat/completions"; }, write_chat, join_chat,
                    read_chat};

}  // namespace isoprobe::wire
