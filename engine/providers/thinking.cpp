#include "engine/providers/thinking.h"

#include <algorithm>
#include <string_view>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

struct ThinkingTags {
    std::string_view open, close;
};

constexpr ThinkingTags thinking_tags[] = {
    {"<think>", "</think>"}, {"<thinking>", "</thinking>"}, {"[THINK]", "[/THINK]"}};

bool ends_in_blank_line(std::string_view text) {
    const std::size_t last = text.find_last_not_of(" \t\r");
    return last == std::string_view::npos || text[last] == '\n';
}

void move_thinking(const ThinkingTags& tags, std::string& text, std::string& thinking) {
    constexpr std::size_t none = std::string_view::npos;
    std::string_view rest = text;
    if (const std::size_t close = rest.substr(0, rest.find(tags.open)).rfind(tags.close); close != none) {
        thinking += rest.substr(0, close);
        rest.remove_prefix(close + tags.close.size());
        rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(white_space)));
    }
    std::string answer;
    for (std::size_t open = rest.find(tags.open); open != none; open = rest.find(tags.open)) {
        answer += rest.substr(0, open);
        rest.remove_prefix(open + tags.open.size());
        if (!ends_in_blank_line(answer)) {  // the answer speaks of the tag
            answer += tags.open;
            continue;
        }
        const std::size_t close = rest.find(tags.close);
        thinking += rest.substr(0, close);
        rest.remove_prefix(close == none ? rest.size() : close + tags.close.size());
        rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(white_space)));
        if (trim(answer).empty()) answer.clear();
    }
    if (rest.size() < text.size()) text = answer.append(rest);
}

}  // namespace

std::string take_thinking(std::string& text) {
    std::string thinking;
    for (const ThinkingTags& tags : thinking_tags) {
        // The second pass is for a model that closes its thinking twice.
        for (int pass = 0; pass < 2; ++pass) move_thinking(tags, text, thinking);
    }
    return thinking;
}

}  // namespace isoprobe
