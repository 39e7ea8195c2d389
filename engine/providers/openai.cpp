#include "engine/providers/openai.h"

#include <fmt/core.h>

#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe::openai {
namespace {

std::string endpoint_url(const std::string& base_url) {
    const std::size_t query = std::min(base_url.find('?'), base_url.size());
    std::string url = base_url.substr(0, query);
    while (url.ends_with('/')) url.pop_back();
    constexpr std::string_view path = "/chat/completions";
    if (!url.ends_with(path)) url += path;
    return url + base_url.substr(query);
}

/// OpenAI's reasoning models refuse max_tokens, and Ollama ignores its successor.
std::string token_cap_name(const std::string& url) {
    const std::string host = parse_url(url).value_or(UrlParts{}).host;
    return host.ends_with("api.openai.com") ? "max_completion_tokens" : "max_tokens";
}

/// Servers nest the error under "error", as an object or a string, or leave it flat.
std::string error_message(const Json& body, std::string_view raw) {
    const Json& error = member(body, "error");
    for (const Json* message :
         {&member(error, "message"), &error, &member(body, "message"), &member(body, "detail")}) {
        if (message->is_string()) return printable(as_text(*message), 300);
    }
    return printable(trim(raw), 120);
}

Failure http_failure(const HttpResponse& response, const Json& body) {
    const int status = response.status;
    const std::string detail = error_message(body, response.body);
    const std::string message = fmt::format("HTTP {}{}{}", status, detail.empty() ? "" : ": ", detail);
    const Json& error = member(body, "error");
    if (status == 401) return {message + " (check key_env and its key)", Remedy::GiveUpRoute};
    if (status == 404 || status == 405 || status / 100 == 3)
        return {message + " (check url and model)", Remedy::GiveUpRoute};
    if (member(error, "type") == "insufficient_quota" || member(error, "code") == "insufficient_quota") {
        return {message + " (the account's quota is spent)", Remedy::GiveUpRoute};
    }
    const std::string advice = header(response.headers, "x-should-retry");
    const bool temporary =
        advice.empty() ? status == 408 || status == 409 || status == 429 || status >= 500 : advice == "true";
    return {message, temporary ? Remedy::Retry : Remedy::GiveUpRequest};
}

std::optional<int> token_count(const Json& object, std::string_view key) {
    const Json& value = member(object, key);
    return is_index(value, std::numeric_limits<int>::max()) ? std::optional<int>(value) : std::nullopt;
}

std::optional<Candidate> read_candidate(const Json& entry) {
    if (!member(entry, "logprob").is_number()) return std::nullopt;
    Candidate candidate{string_member(entry, "token"), entry["logprob"]};
    const Json& bytes = member(entry, "bytes");
    const auto is_byte = [](const Json& byte) { return is_index(byte, 256); };
    if (bytes.is_array() && !bytes.empty() && std::ranges::all_of(bytes, is_byte)) {
        candidate.token.clear();
        for (const Json& byte : bytes) candidate.token += static_cast<char>(byte.get<int>());
    }
    return candidate;
}

std::vector<TokenLogprobs> read_logprobs(const Json& choice) {
    std::vector<TokenLogprobs> tokens;
    for (const Json& entry : member(member(choice, "logprobs"), "content")) {
        const auto chosen = read_candidate(entry);
        if (!chosen) return {};  // a gap would shift every later position
        TokenLogprobs& token = tokens.emplace_back(TokenLogprobs{*chosen, {}});
        for (const Json& alternative : member(entry, "top_logprobs")) {
            if (auto candidate = read_candidate(alternative))
                token.alternatives.push_back(std::move(*candidate));
        }
    }
    return tokens;
}

void read_message(const Json& message, Reply& reply) {
    const Json& content = member(message, "content");
    for (const Json& part : content)
        reply.text += part.is_string() ? as_text(part) : string_member(part, "text");
    if (const std::string refusal = string_member(message, "refusal"); !refusal.empty()) {
        reply.text += refusal;
        reply.finish_reason = "refusal";
    }
    reply.reasoning =
        string_member(message, member(message, "reasoning").is_string() ? "reasoning" : "reasoning_content");
    Json calls;
    for (const Json& call : member(message, "tool_calls")) {
        const Json& function = member(call, "function");
        calls.push_back({{"name", member(function, "name")}, {"arguments", member(function, "arguments")}});
    }
    if (!calls.is_null()) reply.tool_calls = dump(calls);
}

Attributes read_attributes(const Json& body, const Headers& headers) {
    Attributes served{
        {"model", string_member(body, "model")},
        {"fingerprint", string_member(body, "system_fingerprint")},
        {"upstream", string_member(body, "provider")},
        {"region", header(headers, headers.contains("x-ms-region") ? "x-ms-region" : "x-groq-region")}};
    std::erase_if(served, [](const auto& attribute) { return attribute.second.empty(); });
    return served;
}

}  // namespace

HttpRequest make_request(const std::string& base_url, const std::string& key, const std::string& model,
                         const std::vector<Message>& messages, const Sampling& sampling) {
    Json body = {{"model", model}};
    for (const Message& message : messages)
        body["messages"].push_back({{"role", message.role}, {"content", message.content}});
    for (const auto& [name, text] : sampling.values) {
        const Json value = Json::parse(text);
        if (name == "logprobs") {
            body["logprobs"] = true;
            if (value > 0) body["top_logprobs"] = value;
        } else {
            body[name == "max_tokens" ? token_cap_name(base_url) : name] = value;
        }
    }
    HttpRequest request{endpoint_url(base_url), {"Content-Type: application/json"}, dump(body)};
    if (!key.empty()) request.headers.push_back("Authorization: Bearer " + key);
    return request;
}

std::variant<Reply, Failure> parse_response(const HttpResponse& response) {
    const Json body = try_parse_json(response.body).value_or(Json());
    if (response.status != 200) return http_failure(response, body);
    if (!body.is_object()) return Failure{"the reply is not a JSON object: " + in_quotes(response.body)};
    if (!member(body, "error").is_null())
        return Failure{"an error came with status 200: " + error_message(body, response.body)};
    const Json& choices = member(body, "choices");
    if (!choices.is_array() || choices.empty() || !member(choices[0], "message").is_object()) {
        return Failure{"the reply has no message: " + in_quotes(response.body)};
    }
    const Json& choice = choices[0];
    Reply reply;
    reply.finish_reason = string_member(choice, "finish_reason");
    if (is_broken_off(reply.finish_reason) || !member(choice, "error").is_null()) {
        return Failure{"the provider broke off the reply: " + error_message(choice, reply.finish_reason)};
    }
    read_message(choice["message"], reply);
    if (reply.text.empty() && reply.tool_calls.empty() && reply.finish_reason.empty()) {
        return Failure{"the reply has neither content nor a finish reason"};
    }
    reply.logprobs = read_logprobs(choice);
    reply.id = string_member(body, "id");
    reply.served = read_attributes(body, response.headers);
    const Json& usage = member(body, "usage");
    reply.prompt_tokens = token_count(usage, "prompt_tokens");
    reply.completion_tokens = token_count(usage, "completion_tokens");
    reply.cached_tokens = token_count(member(usage, "prompt_tokens_details"), "cached_tokens");
    return reply;
}

}  // namespace isoprobe::openai
