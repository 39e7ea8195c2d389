// What was recorded about a reply besides its output, and which cause each such thing suggests.
#pragma once

#include <string>
#include <vector>

#include "engine/analysis/replies.h"

namespace isoprobe {

/// For each case, one route's replies in the order in which they were asked for.
using RepliesByCase = std::vector<std::vector<const Outcome*>>;

/// Those replies in one list.
struct ReplySample {
    struct Item {
        const Outcome* outcome;
        int case_index;
        int form;
        bool flips = false;      ///< it is unlike its case's commonest
        bool can_split = false;  ///< its case has several forms
        bool is_odd = false;     ///< it is unlike the reply that is right, or else usual over all routes
    };
    /// All of the route's measured replies.
    ReplySample(const Replies& replies, int route);
    /// Some of an experiment's.
    ReplySample(const Replies& replies, const RepliesByCase& by_case);

    std::vector<Item> items;
    std::vector<int> in_time_order;  ///< indices of `items`
    int varying_cases = 0;
    bool is_measured = false;  ///< an experiment's order is scripted, and so is no sign of anything
};

inline constexpr const char* first_reply_attribute = "first request of a prompt";
inline constexpr const char* rotation_attribute = "position in the sequence";

struct Attribute {
    static constexpr int absent = -1;

    std::string name;
    std::string phrase;  ///< "the reported model", "the column "gpu""
    CauseKind suggests;
    std::vector<int> values;  ///< laid out as the sample; each is an index of `value_names`
    std::vector<std::string> value_names;
    int tried = 1;  ///< how many like it were tried to find this one
};

/// Those that take several values. Where some cannot be told apart, the earliest names the cause.
std::vector<Attribute> varying_attributes(const Replies& replies, const ReplySample& sample);

/// A tiny count is of the tokens that a cache left to compute, as Ollama reports them.
inline bool is_whole_prompt_count(int tokens) {
    return tokens > 4;
}

/// Whether an imported column looks like a measure of the reply, such as its hash, length or score. Such a
/// column follows the output without causing it.
bool is_named_as_result(const std::string& column);

}  // namespace isoprobe
