#include "engine/runner/chat_template.h"

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/runner/json_file.h"

namespace isoprobe::runner {
namespace {

// ChatML as SmolLM2 spells it: the loop, an optional default system turn, and the turns.
constexpr std::string_view loop_start = "{% for message in messages %}";
constexpr std::string_view system_start =
    "{% if loop.first and messages[0]['role'] != 'system' %}{{ '<|im_start|>system\n";
constexpr std::string_view system_end = "<|im_end|>\n' }}{% endif %}";
constexpr std::string_view turns =
    "{{'<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>' + '\n'}}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}";

}  // namespace

std::optional<ChatTemplate> ChatTemplate::recognise(std::string_view jinja) {
    std::string_view middle = trim(jinja);
    const auto strip = [&](std::string_view prefix, std::string_view suffix) {
        if (!middle.starts_with(prefix) || !middle.substr(prefix.size()).ends_with(suffix)) return false;
        middle = middle.substr(prefix.size(), middle.size() - prefix.size() - suffix.size());
        return true;
    };
    if (!strip(loop_start, turns)) return std::nullopt;
    ChatTemplate format;
    if (middle.empty()) return format;
    if (!strip(system_start, system_end) || middle.find_first_of("'\\") != std::string_view::npos)
        return std::nullopt;
    format.default_system_ = middle;
    return format;
}

std::vector<Tokenizer::Segment> ChatTemplate::render(const std::vector<Message>& messages) const {
    std::vector<Tokenizer::Segment> segments;
    const auto add_turn = [&](const Message& message) {
        segments.push_back({"<|im_start|>", true});
        segments.push_back({message.role + "\n" + message.content, false});
        segments.push_back({"<|im_end|>\n", true});
    };
    if (default_system_ && !messages.empty() && messages.front().role != "system")
        add_turn({"system", *default_system_});
    for (const Message& message : messages) add_turn(message);
    segments.push_back({"<|im_start|>assistant\n", true});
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
