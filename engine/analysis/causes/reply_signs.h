// Causes that leave their mark on the replies themselves. No sentence here quotes a reply, since evidence is
// shown where replies are hidden.
#pragma once

#include <algorithm>

#include "engine/analysis/causes/shares.h"

namespace isoprobe {

struct ReplySign {
    Claim replies;  ///< 1 for each that bears it
    std::string evidence;
    Evidence detail;
};

/// What each case's replies are like, over all routes.
class CaseTexts {
public:
    explicit CaseTexts(const UsualReplies& usual);

    const Replies& replies() const { return replies_; }
    /// At the eval's level, the commonest first.
    const std::vector<Tally>& forms(int case_index) const { return forms_[case_index]; }
    /// The whole texts that stand for the case: the baseline's, and its two commonest if they repeat.
    const std::vector<std::string>& leading_texts(int case_index) const { return leading_[case_index]; }
    /// The one case that has this as its commonest form, where nearly every case has one of its own.
    std::optional<int> owner_of(int form) const;
    /// A form that stands in for the replies of many cases.
    bool is_fixed_reply(int form) const { return std::ranges::count(fixed_, form) > 0; }

private:
    void find_owners();
    void find_fixed_forms();
    bool stands_in_for_many(int form, const std::vector<int>& cases) const;

    const Replies& replies_;
    std::vector<std::vector<Tally>> forms_;
    std::vector<std::vector<std::string>> leading_;
    std::unordered_map<int, int> owners_;
    std::vector<int> fixed_;
};

/// Two cases may share a label by a near miss, but hardly a whole sentence.
inline bool is_sentence(const std::string& text) {
    return std::ranges::count(text, ' ') >= 4;
}

using SignFinder = std::optional<ReplySign> (*)(const CaseTexts& texts, int route);

std::optional<ReplySign> find_filtered_replies(const CaseTexts& texts, int route);
std::optional<ReplySign> find_cut_replies(const CaseTexts& texts, int route);
std::optional<ReplySign> find_crossed_replies(const CaseTexts& texts, int route);
std::optional<ReplySign> find_fixed_replies(const CaseTexts& texts, int route);
std::optional<ReplySign> find_reformatted_replies(const CaseTexts& texts, int route);

/// The same within or between these routes. Its replies are those of the first.
std::optional<ReplySign> find_format_differences(const Replies& replies, const std::vector<int>& routes);

}  // namespace isoprobe
