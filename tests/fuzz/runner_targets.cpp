#include <algorithm>
#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/json_limits.h"
#include "engine/base/text.h"
#include "engine/runner/models/safetensors.h"
#include "engine/runner/serving/api_response.h"
#include "tests/fuzz/target.h"
#include "tests/support/tiny_model.h"

namespace isoprobe::fuzz {
namespace {

using namespace runner;

LoadedModel& tiny_model() {
    static LoadedModel model({.model = testing::write_tiny_model(fresh_path("tiny")),
                              .cache_tokens = 1024,
                              .backend = {.device = "cpu", .threads = 1}});
    return model;
}

/// The first line is the header, and its length is filled in; unless there is only one.
bool fuzz_safetensors(std::string_view input) {
    std::string bytes(input);
    if (const std::uint64_t size = input.find('\n'); size != std::string_view::npos)
        bytes = std::string(reinterpret_cast<const char*>(&size), sizeof size) + bytes.erase(size, 1);
    const SafetensorsFile file(scratch_file("model.safetensors", bytes));
    const std::vector<kernels::Bf16> values = file.read("w", {2, 2});
    require(values.size() == 4, "a tensor has the size asked for");
    require(std::ranges::all_of(values, [](kernels::Bf16 value) { return (value & 0x7f80U) != 0x7f80; }),
            "weights are finite");
    return true;
}

/// Form feeds part config.json, generation_config.json and tokenizer_config.json.
bool fuzz_model_config(std::string_view input) {
    std::string folder;
    for (const std::string name : {"config.json", "generation_config.json", "tokenizer_config.json"}) {
        const std::string path = fresh_path("model/" + name);
        if (const std::string_view text = take_part(input, '\f'); !text.empty()) write_file(path, text);
        folder = std::filesystem::path(path).parent_path();
    }
    const ModelFiles files(folder, "main");
    const CheckpointConfig config = read_checkpoint_config(files);
    kernels::ModelConfig shape = config.shape;
    shape.context = 2;
    require(std::ranges::all_of(kernels::rope_table(shape), [](float value) { return std::abs(value) <= 1; }),
            "the RoPE table holds sines and cosines");
    for (const Token token : config.stop_tokens)
        require(token >= 0 && token < shape.vocabulary, "a stop is a token");
    try {
        ChatTemplate(files).render(R"({"messages": [{"role": "user", "content": "Hello"}]})");
    } catch (const jinja::TemplateError&) {
        return false;
    }
    return true;
}

/// A chat template, and after a form feed a request.
bool fuzz_chat_template(std::string_view input) try {
    const std::string path = scratch_file("chat/chat_template.jinja", take_part(input, '\f'));
    const ChatTemplate chat(ModelFiles(std::filesystem::path(path).parent_path(), "main"));
    if (!Json::accept(input) ||
        find_json_excess(input, most_json_depth, 10'000).kind != JsonExcess::Kind::None)
        return false;
    for (const Tokenizer::Segment& segment : chat.render(input))
        require(valid_utf8_length(segment.text) == segment.text.size(), "a prompt is UTF-8");
    return true;
} catch (const jinja::TemplateError&) {
    return false;
}

bool fuzz_tokenizer_file(std::string_view input) {
    const Tokenizer tokenizer(scratch_file("tokenizer.json", take_part(input, '\f')));
    for (const Token token : tokenizer.encode(repair_utf8(input)))
        require(token >= 0 && token < tokenizer.size(), "a token is in the vocabulary");
    return true;
}

bool fuzz_tokenize(std::string_view input) {
    const Tokenizer& tokenizer = tiny_model().tokenizer;
    const std::string text = repair_utf8(input);
    std::string decoded;
    for (const Token token : tokenizer.encode(text)) decoded += tokenizer.bytes_of(token);
    require(decoded == text, "tokens decode to their text");

    const std::vector<Token> tokens = tokenizer.encode({{text, false}});
    Completion completion(tokenizer, {static_cast<int>(tokens.size()), {}, {"stop"}});
    std::string streamed;
    for (const Token token : tokens) {
        require(!tokenizer.is_special(token), "a user's text forges no special token");
        completion.accept({{token}});
        streamed += completion.next({}).text;
    }
    require(streamed == text.substr(0, text.find("stop")), "a stream adds up to the text before its stop");

    return true;
}

bool fuzz_api_request(std::string_view input) {
    const LoadedModel& model = tiny_model();
    const kernels::ModelConfig& shape = model.config.shape;
    bool taken = false;
    for (const Endpoint endpoint : {Endpoint::Chat, Endpoint::Completions}) {
        try {
            const ApiRequest request = parse_api_request(endpoint, input, model, {});
            require(!request.prompt.empty() && request.stop.max_tokens > 0 &&
                        std::ssize(request.prompt) + request.stop.max_tokens <= shape.context,
                    "a request fits the context");
            for (const Token token : request.prompt)
                require(token >= 0 && token < shape.vocabulary, "a prompt holds tokens");
            const kernels::SamplingRule& rule = request.rule;
            require(rule.temperature >= 0 && rule.temperature <= 100 && rule.top_p >= 0 && rule.top_p <= 1 &&
                        rule.top_k >= 0 && rule.alternatives >= 0 && rule.alternatives <= 20,
                    "the sampler's settings are in range");
            const kernels::Choice choice{{request.prompt[0]}};
            const Output output{"a", {request.prompt[0]}, {choice}, "length"};
            request.stream ? ApiResponse(request, model).events(output)
                           : ApiResponse(request, model).whole(output);
            taken = true;
        } catch (const BadRequest& error) {
            require(is_safe_to_print(error.what()), "a refusal is safe to print");
        }
    }
    return taken;
}

}  // namespace

Targets runner_targets() {
    return {{"safetensors", fuzz_safetensors},     {"model-config", fuzz_model_config},
            {"chat-template", fuzz_chat_template}, {"tokenizer-file", fuzz_tokenizer_file},
            {"tokenize", fuzz_tokenize},           {"api-request", fuzz_api_request}};
}

}  // namespace isoprobe::fuzz
