#pragma once

#include <string_view>

#include "engine/runner/jinja/template.h"
#include "engine/runner/models/hub.h"
#include "engine/runner/text/tokenizer.h"

namespace isoprobe::runner {

/// A checkpoint's own Jinja template, rendered as transformers renders it.
class ChatTemplate {
public:
    /// A checkpoint may have none, or one that cannot be read. `problem` then says so.
    explicit ChatTemplate(const ModelFiles& files);

    const std::string& problem() const { return problem_; }

    /// The prompt of a request, which is a JSON object with `messages`, and perhaps `tools`,
    /// `add_generation_prompt` and `chat_template_kwargs`. Throws jinja::TemplateError.
    std::vector<Tokenizer::Segment> render(std::string_view request) const;

private:
    jinja::Template usual_, with_tools_;
    jinja::Variables special_tokens_;
    std::string problem_;
};

}  // namespace isoprobe::runner
