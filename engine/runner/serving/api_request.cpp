#include "engine/runner/serving/api_request.h"

#include <fmt/format.h>

#include <random>

#include "engine/base/json.h"
#include "engine/base/json_limits.h"

namespace isoprobe::runner {
namespace {

constexpr int most_alternatives = 20;

double number(const Json& body, const char* key, double otherwise, double least, double most) {
    const Json& value = member(body, key);
    if (value.is_null()) return otherwise;
    if (!value.is_number() || value < least || value > most) {
        throw BadRequest(key, fmt::format("{} must be a number from {} to {}", key, least, most));
    }
    return value;
}

int whole_number(const Json& body, const char* key, int otherwise, int least,
                 int most = std::numeric_limits<int>::max()) {
    const double value = number(body, key, otherwise, least, most);
    if (value != std::floor(value)) throw BadRequest(key, fmt::format("{} must be a whole number", key));
    return static_cast<int>(value);
}

bool flag(const Json& body, const char* key) {
    const Json& value = member(body, key);
    if (!value.is_null() && !value.is_boolean())
        throw BadRequest(key, fmt::format("{} must be true or false", key));
    return value == true;
}

void refuse_unsupported(const Json& body) {
    static const Json neutral = Json::parse(R"({
        "n": 1, "best_of": 1, "suffix": "", "frequency_penalty": 0, "presence_penalty": 0,
        "repetition_penalty": 1, "min_p": 0, "logit_bias": {}, "functions": [], "continue_final_message": false,
        "response_format": {"type": "text"}})");
    for (const auto& [key, value] : neutral.items()) {
        if (!member(body, key).is_null() && body[key] != value)
            throw BadRequest(key, key + " is not supported");
    }
    if (!member(body, "tools").empty() && member(body, "tool_choice") != "none")
        throw BadRequest(
            "tools",
            R"(tools go into the prompt, but a reply's calls are not parsed. Set tool_choice to "none" to get them as text)");
}

std::vector<Token> chat_prompt(std::string_view body, const LoadedModel& model) try {
    return model.tokenizer.encode(model.chat_template.render(body));
} catch (const jinja::TemplateError& error) {
    throw BadRequest("messages",
                     fmt::format("{} cannot take this chat: {}{}", model.name, error.what(),
                                 model.chat_template.problem().empty() ? "" : "; use /v1/completions"));
}

Json parse_body(std::string_view body) {
    if (find_json_excess(body, most_json_depth).kind == JsonExcess::Kind::Depth)
        throw BadRequest("", fmt::format("the body is nested over {} deep", most_json_depth));
    Json fields = try_parse_json(body).value_or(Json());
    if (!fields.is_object()) throw BadRequest("", "the body must be a JSON object");
    return fields;
}

void read_echo(const Json& body, ApiRequest& request) {
    request.echo = flag(body, "echo");
    if (request.echo && (request.stream || request.endpoint == Endpoint::Chat))
        throw BadRequest("echo", "echo needs /v1/completions, without a stream");
    if (request.echo && request.rule.logprobs)
        request.scored_from = std::max(1, whole_number(body, "logprob_start_len", 1, 0));
}

std::vector<Token> raw_prompt(const Json& body, const LoadedModel& model) {
    const Json& prompt = member(body, "prompt");
    if (prompt.is_string()) return model.tokenizer.encode(as_text(prompt));
    if (!is_token_list(prompt, model)) {
        throw BadRequest("prompt", "prompt must be one text, or a list of this model's token ids");
    }
    return prompt;
}

kernels::SamplingRule read_sampling(const Json& body, Endpoint endpoint, kernels::SamplingRule rule) {
    rule.temperature = static_cast<float>(number(body, "temperature", rule.temperature, 0, 100));
    rule.top_p = static_cast<float>(number(body, "top_p", rule.top_p, 0, 1));
    rule.top_k = std::max(0, whole_number(body, "top_k", rule.top_k, -1));
    const Json& seed = member(body, "seed");
    if (seed.is_null()) {
        std::random_device entropy;
        rule.seed = std::uint64_t{entropy()} << 21U ^ entropy();  // 53 bits survive any JSON reader
    } else if (seed.is_number_integer()) {
        rule.seed = seed;
    } else {
        throw BadRequest("seed", "seed must be a whole number");
    }
    const bool chat = endpoint == Endpoint::Chat;
    rule.logprobs = chat ? flag(body, "logprobs") : !member(body, "logprobs").is_null();
    rule.alternatives = whole_number(body, chat ? "top_logprobs" : "logprobs", 0, 0, most_alternatives);
    if (rule.alternatives > 0 && !rule.logprobs)
        throw BadRequest("top_logprobs", "top_logprobs needs logprobs: true");
    return rule;
}

StopRule read_stop(const Json& body, const ApiRequest& request, const LoadedModel& model) {
    const int context = model.config.shape.context;
    const auto room = context - std::ssize(request.prompt);
    const auto usual = request.endpoint == Endpoint::Chat ? std::max<std::ptrdiff_t>(1, room) : 16;
    const int least = request.echo ? 0 : 1;
    const int asked = whole_number(body, "max_completion_tokens",
                                   whole_number(body, "max_tokens", static_cast<int>(usual), least), least);
    if (room < std::max(1, asked)) {
        throw BadRequest("max_tokens",
                         fmt::format("the prompt's {} tokens and {} more exceed the context of {}",
                                     request.prompt.size(), std::max(1, asked), context));
    }
    StopRule stop{asked, model.config.stop_tokens, {}};
    const Json& texts = member(body, "stop");
    for (const Json& text : texts) {  // a lone string iterates as itself
        if (texts.is_object() || !text.is_string() || as_text(text).empty() || as_text(text).size() > 256 ||
            stop.texts.size() == 16) {
            throw BadRequest("stop", "stop must be up to 16 texts of 1 to 256 bytes");
        }
        stop.texts.push_back(text);
    }
    return stop;
}

}  // namespace

bool is_token_list(const Json& ids, const LoadedModel& model) {
    return ids.is_array() && std::ranges::all_of(ids, [&](const Json& id) {
               return is_index(id, model.config.shape.vocabulary);
           });
}

ApiRequest parse_api_request(Endpoint endpoint, std::string_view body, const LoadedModel& model,
                             const std::vector<std::string>& dropped) {
    Json fields = parse_body(body);
    for (const std::string& name : dropped) fields.erase(name);
    refuse_unsupported(fields);

    ApiRequest request{endpoint,
                       endpoint == Endpoint::Chat ? chat_prompt(body, model) : raw_prompt(fields, model)};
    if (request.prompt.empty()) throw BadRequest("prompt", "the prompt is empty");
    request.rule = read_sampling(fields, endpoint, model.config.default_sampling);

    request.stream = flag(fields, "stream");
    request.stream_usage = flag(member(fields, "stream_options"), "include_usage");
    read_echo(fields, request);
    request.stop = read_stop(fields, request, model);
    return request;
}

std::vector<Token> tokenize_request(std::string_view body, const LoadedModel& model) {
    const Json fields = parse_body(body);
    if (member(fields, "continue_final_message") == true)
        throw BadRequest("continue_final_message", "continue_final_message is not supported");
    if (fields.contains("messages")) return chat_prompt(body, model);
    if (member(fields, "add_special_tokens") != false) return raw_prompt(fields, model);
    return model.tokenizer.encode(std::vector<Tokenizer::Segment>{{string_member(fields, "prompt"), true}});
}

}  // namespace isoprobe::runner
