// What an app asked, in Chat Completions, Responses or Anthropic's Messages. A body must be a JSON object
// that is not nested too deeply.
#pragma once

#include <set>

#include "engine/providers/conversation.h"
#include "engine/providers/route.h"

namespace isoprobe {

using ParameterNames = std::set<std::string>;

bool is_streamed(const RawRequest& request);
Conversation conversation_in(const RawRequest& request);
/// Its temperature, seed and the like, under the names that a suite has for them.
Sampling sampling_in(const RawRequest& request);
/// Its `tools`, `tool_choice` and `response_format`, as a suite would hold them.
Sampling tools_in(const RawRequest& request);
/// The fields that hold one of those parameters, in any of the three protocols.
const std::vector<std::string>& fields_of_parameter(const std::string& name);
/// A field or a tool that none of the above has a place for; empty if there is none.
std::string untranslatable_in(const RawRequest& request);

/// All that a request asks of the model, for people to read. Requests with equal texts are the same.
struct RequestText {
    std::string text;
    /// The bytes before the model's first message. The calls of one conversation share them.
    std::size_t opening = 0;
};
/// Call ids become positions. It leaves out the model, how the reply is delivered, and the `overridden`
/// parameters, which never reach a route.
RequestText request_text(const RawRequest& request, const ParameterNames& overridden);

/// With text added before its first message and after its last.
RawRequest with_text_around(RawRequest request, const std::string& before, const std::string& after);

}  // namespace isoprobe
