#include "engine/runner/text/chat_template.h"

#include "engine/base/digest.h"
#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/runner/models/json_file.h"
#include "engine/runner/text/chat_turns.h"

namespace isoprobe::runner {
namespace {

using Format = ChatTemplate::Format;
using Segments = std::vector<Tokenizer::Segment>;

// ChatML as SmolLM2 spells it: the loop, an optional default system turn, and the turns.
constexpr std::string_view loop_start = "{% for message in messages %}";
constexpr std::string_view system_start =
    "{% if loop.first and messages[0]['role'] != 'system' %}{{ '<|im_start|>system\n";
constexpr std::string_view system_end = "<|im_end|>\n' }}{% endif %}";
constexpr std::string_view turns =
    "{{'<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>' + '\n'}}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}";

std::optional<ChatTemplate> recognise_chatml(std::string_view middle) {
    const auto strip = [&](std::string_view prefix, std::string_view suffix) {
        if (!middle.starts_with(prefix) || !middle.substr(prefix.size()).ends_with(suffix)) return false;
        middle = middle.substr(prefix.size(), middle.size() - prefix.size() - suffix.size());
        return true;
    };
    if (!strip(loop_start, turns)) return std::nullopt;
    if (middle.empty()) return ChatTemplate{};
    if (!strip(system_start, system_end) || middle.find_first_of("'\\") != std::string_view::npos)
        return std::nullopt;
    return ChatTemplate{Format::ChatMl, std::string(middle)};
}

/// The longer templates, by the start of their source's SHA-256.
std::optional<ChatTemplate> recognise_by_digest(std::string_view jinja) {
    const ChatTemplate qwen2{Format::ChatMl,
                             "You are Qwen, created by Alibaba Cloud. You are a helpful assistant."};
    const std::map<std::string, ChatTemplate> known{
        {"ba03a121d097859c7b5b9cd0", {Format::Llama3}},           // Llama 3
        {"93c0e9aa3629bbd77e68dbc0", {Format::DatedLlama3, ""}},  // Llama 3.1
        {"d82792f95932f1c9cef5c4bd", {Format::DatedLlama3, ""}},  // Llama 3.2
        {"55b2f4a26ac9ee719330a61a", qwen2},                      // Qwen2.5
        {"4e9918361c284a93880606d1", qwen2},                      // Qwen2.5 as first released
        {"a55ee1b1660128b7098723e0", {Format::Qwen3}},            // Qwen3
        {"87a2728cb8dc9fe424d62454", {Format::Qwen3}},            // Qwen3 as first released
        {"64f85b198065d0fba2a81f37", {Format::ChatMl}},           // Qwen3 Instruct 2507
    };
    const auto found = known.find(to_hex(Digest().add(jinja).finish()).substr(0, 24));
    return found == known.end() ? std::nullopt : std::optional(found->second);
}

Segments chatml_prompt(const std::vector<Message>& messages) {
    Segments segments;
    for (const Message& message : messages) {
        segments.push_back({"<|im_start|>", true});
        segments.push_back({message.role + "\n" + message.content, false});
        segments.push_back({"<|im_end|>\n", true});
    }
    segments.push_back({"<|im_start|>assistant\n", true});
    return segments;
}

/// `preamble` opens the first turn.
Segments llama_prompt(const std::vector<Message>& messages, std::string preamble) {
    const auto header = [](const std::string& role) {
        return Tokenizer::Segment{"<|start_header_id|>" + role + "<|end_header_id|>\n\n", true};
    };
    Segments segments{{"<|begin_of_text|>", true}};
    for (const Message& message : messages) {
        segments.push_back(header(message.role));
        segments.push_back({std::exchange(preamble, {}) + jinja_trim(message.content), false});
        segments.push_back({"<|eot_id|>", true});
    }
    segments.push_back(header("assistant"));
    return segments;
}

}  // namespace

std::optional<ChatTemplate> ChatTemplate::recognise(std::string_view jinja) {
    const auto chatml = recognise_chatml(trim(jinja));
    return chatml ? chatml : recognise_by_digest(trim(jinja));
}

Segments ChatTemplate::render(std::vector<Message> messages, const ChatVariables& variables) const {
    if (default_system && messages.front().role != "system")
        messages.insert(messages.begin(), {"system", *default_system});
    if (format == Format::Llama3) return llama_prompt(messages, "");
    if (format == Format::DatedLlama3) {
        return llama_prompt(
            messages, "Cutting Knowledge Date: December 2023\nToday Date: " + variables.date_string + "\n\n");
    }
    if (format == Format::Qwen3) rewrite_reasoning(messages);
    Segments segments = chatml_prompt(messages);
    if (format == Format::Qwen3 && !variables.enable_thinking)
        segments.push_back({"<think>\n\n</think>\n\n", true});
    return segments;
}

std::string read_chat_template(const ModelFiles& files) {
    if (const auto path = files.find("chat_template.jinja")) return read_text_file(*path);
    const auto path = files.find("tokenizer_config.json");
    if (!path) return "";
    const JsonFile config(*path);
    return config["chat_template"].is_string() ? as_text(config["chat_template"]) : "";
}

}  // namespace isoprobe::runner
