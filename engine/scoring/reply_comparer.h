// Whether two replies, or two values of a field, agree under an eval's `level` and `fields`.
#pragma once

#include <array>
#include <set>
#include <unordered_map>

#include "engine/base/json_fwd.h"
#include "engine/scoring/eval.h"

namespace isoprobe {

using TwoTexts = std::array<std::string, 2>;

struct MeaningVerdict {
    bool agree = false;
    TwoTexts conflict;  ///< a sentence of each text, in the pair's order; empty if the judge names none
};
/// By `meaning_key`.
using MeaningVerdicts = std::unordered_map<std::string, MeaningVerdict>;
/// `pair` is sorted.
std::string meaning_key(const MeaningJudge& judge, const TwoTexts& pair);

/// The values in a JSON object or list, each as JSON, by their pointers. The items of a list of objects are
/// taken together, as /items/*/price. Empty for any other text.
std::map<std::string, std::string> fields_of(const std::string& json);
/// The same for one field of a reply as it was written, or empty if it has none.
std::string field_in_reply(const std::string& reply, const std::string& path);
/// The most specific that covers the field; null if none does.
const FieldRule* rule_for(const Eval& eval, const std::string& path);

class ReplyComparer {
public:
    ReplyComparer(const Eval& eval, const MeaningVerdicts& verdicts) : eval_(eval), verdicts_(verdicts) {}

    /// `aspect_name` is aspect::reply or a field. Nothing if that takes a verdict on meaning that is not
    /// there.
    std::optional<bool> agree(const std::string& aspect_name, const std::string& first,
                              const std::string& second) const;
    /// Whether only equal texts agree.
    bool is_exact(const std::string& aspect_name) const;
    bool uses_meaning(const std::string& aspect_name) const;
    /// The sentences that a judge found in conflict, in the order of the arguments.
    std::optional<TwoTexts> conflict(const std::string& first, const std::string& second) const;

    /// For each text, the index of the first in its group, or -1 for want of a verdict. A text joins the
    /// first group whose first text it agrees with. Stored verdicts are those that this order asks for.
    std::vector<int> group(const std::string& aspect_name,
                           const std::vector<const std::string*>& texts) const;

    /// The verdicts that were wanted so far, and were not there.
    const std::set<TwoTexts>& unjudged() const { return unjudged_; }

private:
    std::optional<bool> agree_in_meaning(const std::string& first, const std::string& second) const;
    std::optional<bool> values_agree(const Json* first, const Json* second, const std::string& path,
                                     bool ask_judge) const;

    const Eval& eval_;
    const MeaningVerdicts& verdicts_;
    mutable std::set<TwoTexts> unjudged_;
};

}  // namespace isoprobe
