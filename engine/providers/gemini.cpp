// Google's generateContent, on the Gemini API and on Vertex. It leaves zero values out of its JSON.
#include "engine/base/text.h"
#include "engine/providers/conversation.h"
#include "engine/providers/wire.h"

namespace isoprobe::wire {
namespace {

std::string generate_path(const Route& route) {
    const bool names_its_kind =
        route.model.find('/') != std::string::npos;  // such as tunedModels/ or endpoints/
    const char* kind = route.api == "vertex" ? "publishers/google/models/" : "models/";
    return "/" + percent_encode((names_its_kind ? "" : kind) + route.model, "/@") +
           (route.stream ? ":streamGenerateContent?alt=sse" : ":generateContent");
}

OrderedJson text_parts(const std::string& text) {
    return OrderedJson::array({OrderedJson{{"text", text}}});
}

void write_function_declarations(const Question& question, OrderedJson& body) {
    for (OrderedJson tool : question["tools"]) {
        tool["parametersJsonSchema"] = OrderedJson(tool["parameters"]);
        tool.erase("parameters");
        tool.erase("strict");
        body["tools"][0]["functionDeclarations"].push_back(std::move(tool));
    }
    const OrderedJson& choice = question["tool_choice"];
    if (choice.is_null()) return;
    OrderedJson& calling = body["toolConfig"]["functionCallingConfig"];
    calling["mode"] = choice == "auto" ? "AUTO" : "ANY";
    if (choice == "none") calling["mode"] = "NONE";
    if (choice.is_object()) calling["allowedFunctionNames"].push_back(choice["name"]);
}

void add_content(const Message& turn, const std::vector<Message>& messages, OrderedJson& contents) {
    if (!turn.tool_call_id.empty()) {
        const OrderedJson result{{"name", tool_answered_by(turn, messages)},
                                 {"response", {{turn.is_error ? "error" : "output", turn.content}}}};
        return add_parts(contents, "user", "parts",
                         OrderedJson::array({OrderedJson{{"functionResponse", result}}}));
    }
    OrderedJson parts =
        turn.tool_calls.empty() || !turn.content.empty() ? text_parts(turn.content) : OrderedJson();
    for (const ToolCall& call : turn.tool_calls) {
        parts.push_back({{"functionCall", {{"name", call.name}, {"args", arguments_of(call)}}}});
        // Gemini 3 refuses a call that it did not sign, unless it has this mark.
        if (&call == turn.tool_calls.data())
            parts.back()["thoughtSignature"] = "skip_thought_signature_validator";
    }
    contents.push_back({{"role", turn.role == "assistant" ? "model" : turn.role}, {"parts", parts}});
}

OrderedJson write_contents(const Question& question) {
    OrderedJson body;
    for (const Message* turn : question.turns()) add_content(*turn, question.messages, body["contents"]);
    if (const std::string system = question.instructions(); !system.empty())
        body["systemInstruction"]["parts"] = text_parts(system);
    write_function_declarations(question, body);
    OrderedJson& config = body["generationConfig"] = OrderedJson::object();
    question.copy(config, {{"temperature", "temperature"},
                           {"top_p", "topP"},
                           {"top_k", "topK"},
                           {"seed", "seed"},
                           {"stop", "stopSequences"},
                           {"max_tokens", "maxOutputTokens"}});
    if (const OrderedJson& alternatives = question["logprobs"]; !alternatives.is_null()) {
        config["responseLogprobs"] = true;
        if (alternatives > 0) config["logprobs"] = alternatives;
    }
    if (const OrderedJson& format = question["response_format"]; !format.is_null()) {
        config["responseMimeType"] = "application/json";
        if (!format.empty()) config["responseJsonSchema"] = format["schema"];
    }
    return body;
}

/// It has no end marker, so `read` asks for a finish reason.
Json join_candidates(const Events& events) {
    Json body = Json::object();
    Json candidate;
    events([&](const Json& event) {
        keep_latest(body, event, {"modelVersion", "responseId", "usageMetadata", "promptFeedback"});
        for (const Json& piece : member(event, "candidates")) {
            if (member(piece, "index").is_number() && piece["index"] != 0) continue;
            keep_latest(candidate, piece, {"finishReason"});
            append(candidate["content"]["parts"], member(member(piece, "content"), "parts"));
            for (const char* key : {"chosenCandidates", "topCandidates"})
                append(candidate["logprobsResult"][key], member(member(piece, "logprobsResult"), key));
        }
    });
    require_stream_ended(candidate.contains("finishReason") ||
                         member(body, "promptFeedback").contains("blockReason"));
    body["candidates"].push_back(std::move(candidate));
    return body;
}

std::vector<TokenLogprobs> read_logprobs_result(const Json& result) {
    const auto candidate = [](const Json& entry) {
        return Candidate{string_member(entry, "token"), entry.value("logProbability", 0.0)};
    };
    std::vector<TokenLogprobs> tokens;
    for (const Json& entry : member(result, "chosenCandidates")) tokens.push_back({candidate(entry), {}});
    const Json& tops = member(result, "topCandidates");
    if (!tops.is_array() || tops.size() != tokens.size()) return tokens;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
        for (const Json& entry : member(tops[i], "candidates"))
            tokens[i].alternatives.push_back(candidate(entry));
    }
    return tokens;
}

Reply read_candidates(const Json& body) {
    Reply reply{.id = string_member(body, "responseId"),
                .served = {{"model", string_member(body, "modelVersion")}}};
    const Json& usage = member(body, "usageMetadata");
    reply.served["service_tier"] =
        string_member(usage, usage.contains("trafficType") ? "trafficType" : "serviceTier");
    reply.prompt_tokens = token_count(usage, "promptTokenCount");
    reply.completion_tokens = token_sum(usage, {"candidatesTokenCount", "thoughtsTokenCount"});
    reply.cached_tokens = token_count(usage, "cachedContentTokenCount");
    if (member(body, "promptFeedback").contains("blockReason")) {
        reply.finish_reason = "content_filter";
        return reply;
    }
    const Json& candidates = member(body, "candidates");
    if (candidates.is_array() && !candidates.empty())
        reply.finish_reason = string_member(candidates[0], "finishReason");
    if (reply.finish_reason.empty())
        throw BadReply("the reply has no candidate with a finish reason: " + in_quotes(dump(body)));
    if (reply.finish_reason == "OTHER" || reply.finish_reason == "FINISH_REASON_UNSPECIFIED")
        throw BadReply("the provider broke off the reply: " + reply.finish_reason);
    for (const Json& part : member(member(candidates[0], "content"), "parts")) {
        (member(part, "thought") == true ? reply.reasoning : reply.text) += string_member(part, "text");
        if (const Json& call = member(part, "functionCall"); call.is_object())
            add_tool_call(reply, member(call, "name"), parsed_arguments(member(call, "args")));
    }
    reply.logprobs = read_logprobs_result(member(candidates[0], "logprobsResult"));
    return reply;
}

}  // namespace

const Protocol generate_content{generate_path, write_contents, join_candidates, read_candidates};

}  // namespace isoprobe::wire
