#include "engine/providers/reply.h"

#include "engine/base/json_numbers.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

Json encode_candidate(const Candidate& candidate) {
    const std::string& token = candidate.token;
    const bool is_text = valid_utf8_length(token) == token.size();
    return Json::array({is_text ? Json(token) : Json(std::vector<std::uint8_t>(token.begin(), token.end())),
                        candidate.logprob});
}

Candidate decode_candidate(const Json& entry) {
    if (entry.at(0).is_string()) return {entry[0], entry.at(1)};
    Candidate candidate{"", entry.at(1)};
    for (const Json& byte : entry[0])
        candidate.token += static_cast<char>(whole_number_of<std::uint8_t>(byte));
    return candidate;
}

}  // namespace

std::string common_finish_reason(const std::string& reason) {
    static const std::map<std::string, std::vector<std::string>> synonyms{
        {"stop", {"end_turn", "stop_sequence", "eos", "eos_token"}},
        {"length",
         {"max_tokens", "max_output_tokens", "model_context_window_exceeded", "model_length", "pause_turn"}},
        {"tool_calls", {"tool_use"}},
        {"content_filter",
         {"content_filtered", "guardrail_intervened", "safety", "recitation", "language", "blocklist",
          "prohibited_content", "spii", "model_armor", "image_safety", "image_prohibited_content",
          "image_recitation", "sensitive"}},
        {"refusal", {}},
        {"malformed",
         {"malformed_function_call", "unexpected_tool_call", "malformed_tool_use",
          "malformed_model_output"}}};
    const std::string given = lower_case(reason);
    for (const auto& [word, others] : synonyms) {
        if (given == word || std::ranges::count(others, given) > 0) return word;
    }
    // A redacted copy keeps the reason, so it must not be a sentence that quotes the prompt.
    return reason.size() > 64 || reason.find(' ') != std::string::npos ? "other" : reason;
}

std::string replay_evidence(const Headers& headers) {
    for (const std::string name :
         {"cf-aig-cache-status", "x-portkey-cache-status", "helicone-cache", "x-openrouter-cache-status"}) {
        if (lower_case(header(headers, name)).ends_with("hit")) return name + ": " + header(headers, name);
    }
    return headers.contains("x-litellm-cache-key") ? "x-litellm-cache-key" : "";
}

std::string encode_logprobs(const std::vector<TokenLogprobs>& tokens) {
    if (tokens.empty()) return "";
    Json list = Json::array();
    for (const TokenLogprobs& token : tokens) {
        Json& alternatives = list.emplace_back(encode_candidate(token.chosen)).emplace_back(Json::array());
        for (const Candidate& candidate : token.alternatives)
            alternatives.push_back(encode_candidate(candidate));
    }
    return dump(list);
}

std::vector<TokenLogprobs> decode_logprobs(std::string_view encoded) {
    std::vector<TokenLogprobs> tokens;
    for (const Json& entry : encoded.empty() ? Json() : try_parse_json(encoded).value_or(false)) {
        TokenLogprobs& token = tokens.emplace_back(TokenLogprobs{decode_candidate(entry), {}});
        for (const Json& candidate : entry.at(2)) token.alternatives.push_back(decode_candidate(candidate));
    }
    return tokens;
}

}  // namespace isoprobe
