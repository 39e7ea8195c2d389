#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/message.h"
#include "engine/runner/models/hub.h"
#include "engine/runner/text/tokenizer.h"

namespace isoprobe::runner {

/// The template variables that a request may set.
struct ChatVariables {
    bool enable_thinking = true;
    /// Llama 3.2's template would take today's date, and so give another prompt each day.
    std::string date_string = "26 Jul 2024";
};

/// A chat format, written out by hand. A checkpoint's Jinja source only selects one, and must match it
/// exactly: a guess would give prompts that differ from every other engine's without a sign.
struct ChatTemplate {
    enum class Format { ChatMl, Qwen3, Llama3, DatedLlama3 };

    /// Nothing if the source is not a format that is implemented.
    static std::optional<ChatTemplate> recognise(std::string_view jinja);

    /// The prompt, ending where the assistant's reply begins. There must be a message.
    std::vector<Tokenizer::Segment> render(std::vector<Message> messages,
                                           const ChatVariables& variables = {}) const;

    Format format = Format::ChatMl;
    std::optional<std::string> default_system;
};

/// The checkpoint's Jinja source; empty if it has none.
std::string read_chat_template(const ModelFiles& files);

}  // namespace isoprobe::runner
