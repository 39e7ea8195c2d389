// Ollama's own chat API. Its OpenAI-compatible one ignores top_k and gives every reply one fingerprint.
#include "engine/base/text.h"
#include "engine/providers/conversation.h"
#include "engine/providers/wire.h"

namespace isoprobe::wire {
namespace {

OrderedJson write_ollama_chat(const Question& question) {
    // It streams, and cuts a long prompt in silence, unless told not to.
    OrderedJson body = {
        {"model", question.route.model}, {"stream", question.route.stream}, {"truncate", false}};
    for (const Message& message : question.messages) {
        OrderedJson& entry =
            body["messages"].emplace_back(OrderedJson{{"role", message.role}, {"content", message.content}});
        if (!message.tool_call_id.empty()) entry["tool_name"] = tool_answered_by(message, question.messages);
        for (const ToolCall& call : message.tool_calls)
            entry["tool_calls"].push_back(
                {{"function", {{"name", call.name}, {"arguments", arguments_of(call)}}}});
    }
    question.copy(body["options"] = OrderedJson::object(), {{"temperature", "temperature"},
                                                            {"top_p", "top_p"},
                                                            {"top_k", "top_k"},
                                                            {"seed", "seed"},
                                                            {"stop", "stop"},
                                                            {"max_tokens", "num_predict"}});
    question.copy(body, {{"logprobs", "top_logprobs"}});
    if (!question["logprobs"].is_null()) body["logprobs"] = true;
    if (!question["tools"].is_null()) body["tools"] = function_tools(question["tools"]);
    if (const OrderedJson& format = question["response_format"]; !format.is_null())
        body["format"] = format.empty() ? OrderedJson("json") : format["schema"];
    return body;
}

Json join_ollama_lines(const Events& events) {
    Json body = Json::object();
    events([&](const Json& event) {
        keep_latest(body, event,
                    {"model", "remote_host", "done", "done_reason", "prompt_eval_count", "eval_count"});
        for (const char* key : {"content", "thinking", "tool_calls"})
            append(body["message"][key], member(member(event, "message"), key));
        append(body["logprobs"], member(event, "logprobs"));
    });
    return body;
}

Reply read_ollama_chat(const Json& body) {
    require_stream_ended(member(body, "done") == true);
    const Json& message = member(body, "message");
    if (!message.is_object()) throw BadReply("the reply has no message: " + in_quotes(dump(body)));
    Reply reply{
        .text = string_member(message, "content"),
        .reasoning = string_member(message, "thinking"),
        .logprobs = read_logprobs(member(body, "logprobs")),
        .finish_reason = string_member(body, "done_reason"),
        .served = {{"model", string_member(body, "model")}, {"upstream", string_member(body, "remote_host")}},
        .prompt_tokens = token_count(body, "prompt_eval_count"),
        .completion_tokens = token_count(body, "eval_count")};
    if (reply.finish_reason == "load" || reply.finish_reason == "unload")
        throw BadReply("the server only loaded or unloaded the model");
    for (const Json& call : member(message, "tool_calls")) {
        const Json& function = member(call, "function");
        add_tool_call(reply, member(function, "name"), member(function, "arguments"));
    }
    return reply;
}

}  // namespace

const Protocol ollama_chat{[](const Route&) -> std::string { return "/api/chat"; }, write_ollama_chat,
                           join_ollama_lines, read_ollama_chat};

}  // namespace isoprobe::wire
