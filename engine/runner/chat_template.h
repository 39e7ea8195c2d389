#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/message.h"
#include "engine/runner/hub.h"
#include "engine/runner/tokenizer.h"

namespace isoprobe::runner {

/// A chat format, written out by hand. A checkpoint's Jinja source only selects one, and must match it
/// exactly: a guess would give prompts that differ from every other engine's without a sign.
class ChatTemplate {
public:
    /// Nothing if the source is not a format that is implemented.
    static std::optional<ChatTemplate> recognise(std::string_view jinja);

    /// The prompt, ending where the assistant's reply begins.
    std::vector<Tokenizer::Segment> render(const std::vector<Message>& messages) const;

private:
    std::optional<std::string> default_system_;
};

/// The checkpoint's Jinja source; empty if it has none.
std::string read_chat_template(const ModelFiles& files);

}  // namespace isoprobe::runner
