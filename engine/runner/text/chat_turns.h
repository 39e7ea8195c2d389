// What some chat templates do to the messages before they spell them out.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/base/message.h"

namespace isoprobe::runner {

/// Jinja's `trim`, which takes Unicode spaces too.
std::string jinja_trim(std::string_view text);

/// Qwen3 drops the reasoning of assistant turns before the user's last question, and tidies that of later
/// ones.
void rewrite_reasoning(std::vector<Message>& messages);

}  // namespace isoprobe::runner
