#include "engine/runner/serving/api_response.h"

#include <fmt/format.h>

#include "engine/base/digest.h"
#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe::runner {
namespace {

std::string event(const std::string& data) {
    return "data: " + data + "\n\n";
}

Json text_or_null(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

/// What a replay needs beside the request, with the model's defaults and any drawn seed filled in.
Json sampling_used(const ApiRequest& request) {
    const auto shortest = [](float value) { return parse_number(fmt::format("{}", value)).value_or(value); };
    const kernels::SamplingRule& rule = request.rule;
    Json used = {{"temperature", shortest(rule.temperature)}, {"max_tokens", request.stop.max_tokens}};
    if (rule.temperature > 0)
        used.update({{"top_p", shortest(rule.top_p)},
                     {"top_k", rule.top_k},
                     {"seed", static_cast<std::int64_t>(rule.seed)}});
    return used;
}

}  // namespace

ApiResponse::ApiResponse(ApiRequest request, const LoadedModel& model)
    : request_(std::move(request)),
      model_(model),
      id_((request_.endpoint == Endpoint::Chat ? "chatcmpl-" : "cmpl-") + random_hex(12)),
      created_(now_microseconds() / 1'000'000) {}

Json ApiResponse::envelope() const {
    const char* chat_object = request_.stream ? "chat.completion.chunk" : "chat.completion";
    return {{"id", id_},
            {"object", request_.endpoint == Endpoint::Chat ? chat_object : "text_completion"},
            {"created", created_},
            {"model", model_.name},
            {"system_fingerprint", model_.fingerprint},
            {"sampling", sampling_used(request_)},
            {"choices", Json::array()}};
}

Json ApiResponse::chat_logprobs(const Output& output) const {
    const auto entry = [&](const kernels::ScoredToken& scored) -> Json {
        const std::string_view bytes = model_.tokenizer.bytes_of(scored.token);
        return {{"id", scored.token},
                {"token", repair_utf8(bytes)},
                {"bytes", std::vector<std::uint8_t>(bytes.begin(), bytes.end())},
                {"logprob", scored.logprob}};
    };
    Json content = Json::array();
    for (const kernels::Choice& each : output.choices) {
        Json& alternatives = content.emplace_back(entry(each.chosen))["top_logprobs"] = Json::array();
        for (const kernels::ScoredToken& scored : each.alternatives) alternatives.push_back(entry(scored));
    }
    return {{"content", std::move(content)}, {"refusal", nullptr}};
}

Json ApiResponse::legacy_logprobs(const Output& output) {
    Json columns;
    for (const char* key : {"tokens", "token_logprobs", "top_logprobs", "text_offset"})
        columns[key] = Json::array();
    const auto add = [&](Token token, const kernels::Choice* scores) {
        const std::string_view bytes = model_.tokenizer.bytes_of(token);
        columns["tokens"].push_back(repair_utf8(bytes));
        columns["token_logprobs"].push_back(scores == nullptr ? Json() : Json(scores->chosen.logprob));
        columns["text_offset"].push_back(text_offset_);
        text_offset_ += character_count(bytes);
        Json& top = columns["top_logprobs"].emplace_back(scores == nullptr ? Json() : Json::object());
        for (const kernels::ScoredToken& scored :
             scores == nullptr ? std::span<const kernels::ScoredToken>() : scores->alternatives)
            top.emplace(repair_utf8(model_.tokenizer.bytes_of(scored.token)), scored.logprob);
    };
    const std::size_t unscored = request_.echo ? request_.prompt.size() - output.prompt_choices.size() : 0;
    for (const Token token : std::span(request_.prompt).first(unscored)) add(token, nullptr);
    for (const auto* choices : {&output.prompt_choices, &output.choices}) {
        for (const kernels::Choice& each : *choices) add(each.chosen.token, &each);
    }
    return columns;
}

Json ApiResponse::choice(const Output& output) {
    Json result = {{"index", 0},
                   {"finish_reason", text_or_null(output.finish_reason)},
                   {"logprobs", nullptr},
                   {"token_ids", output.tokens}};
    if (request_.endpoint == Endpoint::Completions) {
        std::string echoed;
        for (const Token token : request_.echo ? request_.prompt : std::vector<Token>())
            echoed += model_.tokenizer.bytes_of(token);
        result["text"] = repair_utf8(echoed) + output.text;
        if (request_.rule.logprobs) result["logprobs"] = legacy_logprobs(output);
        return result;
    }
    Json& message = result[request_.stream ? "delta" : "message"] = {{"content", output.text}};
    if (!std::exchange(role_sent_, true)) message["role"] = "assistant";
    if (request_.rule.logprobs) result["logprobs"] = chat_logprobs(output);
    return result;
}

Json ApiResponse::usage(const Output& output) const {
    return {{"prompt_tokens", request_.prompt.size()},
            {"completion_tokens", output.completion_tokens},
            {"total_tokens", request_.prompt.size() + output.completion_tokens},
            {"prompt_tokens_details", {{"cached_tokens", output.cached_tokens}}}};
}

std::string ApiResponse::whole(const Output& output) {
    Json body = envelope();
    body["choices"].push_back(choice(output));
    body["usage"] = usage(output);
    return dump(body);
}

std::string ApiResponse::events(const Output& output) {
    if (!output.error.empty()) return event(error_body(500, output.error));
    Json chunk = envelope();
    chunk["choices"].push_back(choice(output));
    std::string text = event(dump(chunk));
    if (!output.ended()) return text;
    if (request_.stream_usage) {
        Json last = envelope();
        last["usage"] = usage(output);
        text += event(dump(last));
    }
    return text + event("[DONE]");
}

std::string error_body(int status, const std::string& message, const std::string& parameter) {
    return dump(Json{{"error",
                      {{"message", message},
                       {"type", status >= 500 ? "server_error" : "invalid_request_error"},
                       {"param", text_or_null(parameter)},
                       {"code", nullptr}}}});
}

std::string models_body(const LoadedModel& model) {
    const Json entry = {{"id", model.name},
                        {"object", "model"},
                        {"created", 0},
                        {"owned_by", "isoprobe"},
                        {"max_model_len", model.config.shape.context}};
    return dump(Json{{"object", "list"}, {"data", Json::array({entry})}});
}

std::string health_body(const LoadedModel& model) {
    const kernels::BackendInfo info = model.model->backend_info();
    return dump(Json{{"status", "ok"},
                     {"version", ISOPROBE_VERSION},
                     {"model", model.name},
                     {"fingerprint", model.fingerprint},
                     {"kernels", info.kernels},
                     {"arithmetic", info.arithmetic},
                     {"rng", "philox4x32-10"},
                     {"device", model.device}});
}

}  // namespace isoprobe::runner
