#pragma once

#include <string>

namespace isoprobe {

/// One turn of a chat.
struct Message {
    std::string role;
    std::string content;

    bool operator==(const Message&) const = default;
};

}  // namespace isoprobe
