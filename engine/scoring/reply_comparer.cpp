#include "engine/scoring/reply_comparer.h"

#include <numeric>

#include "engine/base/digest.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/scoring/answer.h"
#include "engine/scoring/eval_baseline.h"

namespace isoprobe {
namespace {

// Texts that all conflict would else take a verdict for every pair. Later ones stay alone.
constexpr int most_groups_by_meaning = 4;
constexpr int most_groups = 16;

void collect_fields(const Json& value, const std::string& path, bool in_list,
                    std::map<std::string, Json>& fields) {
    if (value.is_object() && !value.empty()) {
        for (const auto& [key, inner] : value.items())
            collect_fields(inner, path + pointer_step(key), in_list, fields);
    } else if (value.is_array() && std::ranges::any_of(value, &Json::is_structured)) {
        for (const Json& item : value) collect_fields(item, path + "/*", true, fields);
    } else if (in_list) {
        fields[path].push_back(value);
    } else if (!path.empty()) {
        fields[path] = value;
    }
}

bool covers(const std::string& outer, const std::string& path) {
    return path == outer || path.starts_with(outer + "/");
}

/// Its text, and then its tool calls, which no wording excuses.
std::pair<std::string, std::string> split_off_tool_calls(const std::string& form) {
    const std::size_t at = std::min(form.rfind("tool calls: ["), form.size());
    return {form.substr(0, at), form.substr(at)};
}

/// The members of two objects, or of two lists of one length. Null stands for one that is absent.
std::vector<std::tuple<const Json*, const Json*, std::string>> paired_members(const Json& first,
                                                                              const Json& second) {
    std::vector<std::tuple<const Json*, const Json*, std::string>> pairs;
    if (first.is_array()) {
        for (std::size_t index = 0; index < first.size(); ++index)
            pairs.emplace_back(&first[index], &second[index], "/*");
        return pairs;
    }
    for (const auto& [key, value] : first.items())
        pairs.emplace_back(&value, second.contains(key) ? &second[key] : nullptr, pointer_step(key));
    for (const auto& [key, value] : second.items()) {
        if (!first.contains(key)) pairs.emplace_back(nullptr, &value, pointer_step(key));
    }
    return pairs;
}

bool is_within(double first, double second, const FieldRule& rule) {
    const double size = std::max(std::abs(first), std::abs(second));
    const double allowed = std::max(rule.tolerance, rule.relative_tolerance * size);
    return allowed > 0 && std::abs(first - second) <= allowed + 1e-15 * size;  // 1.01 - 1 is just over 0.01
}

}  // namespace

std::string meaning_key(const MeaningJudge& judge, const TwoTexts& pair) {
    return sha256_hex(dump(Json::array({judge.identity(), pair[0], pair[1]}))).substr(0, 32);
}

std::map<std::string, std::string> fields_of(const std::string& json) {
    std::map<std::string, Json> values;
    if (json.starts_with('{') || json.starts_with('['))
        collect_fields(try_parse_json(json).value_or(Json()), "", false, values);
    std::map<std::string, std::string> fields;
    for (const auto& [path, value] : values) fields[path] = dump(value);
    return fields;
}

std::string field_in_reply(const std::string& reply, const std::string& path) {
    return fields_of(canonical_json(reply).value_or(reply))[path];
}

const FieldRule* rule_for(const Eval& eval, const std::string& path) {
    const FieldRule* found = nullptr;
    for (const FieldRule& rule : eval.fields) {
        if (covers(rule.path, path) && (found == nullptr || rule.path.size() > found->path.size()))
            found = &rule;
    }
    return found;
}

bool ReplyComparer::is_exact(const std::string& aspect_name) const {
    return aspect_name == aspect::reply ? !eval_.groups_replies()
                                        : rule_for(eval_, aspect_name + "/*") == nullptr;
}

bool ReplyComparer::uses_meaning(const std::string& aspect_name) const {
    const FieldRule* rule = rule_for(eval_, aspect_name + "/*");
    return aspect_name == aspect::reply ? eval_.uses_meaning() : rule != nullptr && rule->by_meaning;
}

std::optional<bool> ReplyComparer::agree_in_meaning(const std::string& first,
                                                    const std::string& second) const {
    if (trim(first) == trim(second)) return true;
    if (trim(first).empty() || trim(second).empty()) return false;
    const TwoTexts pair{std::min(first, second), std::max(first, second)};
    if (const auto found = verdicts_.find(meaning_key(eval_.meaning, pair)); found != verdicts_.end())
        return found->second.agree;
    unjudged_.insert(pair);
    return std::nullopt;
}

std::optional<TwoTexts> ReplyComparer::conflict(const std::string& first, const std::string& second) const {
    const auto found =
        verdicts_.find(meaning_key(eval_.meaning, {std::min(first, second), std::max(first, second)}));
    if (found == verdicts_.end() || found->second.conflict[0].empty()) return std::nullopt;
    const TwoTexts& sentences = found->second.conflict;
    return first < second ? sentences : TwoTexts{sentences[1], sentences[0]};
}

std::optional<bool> ReplyComparer::values_agree(const Json* first, const Json* second,
                                                const std::string& path, bool ask_judge) const {
    const FieldRule* rule = rule_for(eval_, path);
    const bool is_ignored = rule != nullptr && rule->ignored;
    if (first == nullptr || second == nullptr) return is_ignored;
    if (first->is_structured() && first->type() == second->type() &&
        (first->is_object() || first->size() == second->size())) {
        std::optional<bool> all = true;
        for (const auto& [ours, theirs, step] : paired_members(*first, *second)) {
            const std::optional<bool> same = values_agree(ours, theirs, path + step, ask_judge);
            if (same == false) return false;
            if (!same) all.reset();
        }
        return all;
    }
    if (is_ignored || *first == *second) return true;
    if (rule == nullptr) return false;
    if (rule->by_meaning && first->is_string() && second->is_string())
        return ask_judge ? agree_in_meaning(*first, *second) : true;
    return first->is_number() && second->is_number() && is_within(*first, *second, *rule);
}

std::optional<bool> ReplyComparer::agree(const std::string& aspect_name, const std::string& first,
                                         const std::string& second) const {
    if (first == second || is_exact(aspect_name)) return first == second;
    if (eval_.level == Level::Meaning) {
        const auto ours = split_off_tool_calls(first), theirs = split_off_tool_calls(second);
        return ours.second == theirs.second ? agree_in_meaning(ours.first, theirs.first) : false;
    }
    const std::optional<Json> ours = try_parse_json(first), theirs = try_parse_json(second);
    if (!ours || !theirs) return false;
    const std::string path = aspect_name == aspect::reply ? "" : aspect_name;
    // No verdict is paid for where another field has settled it.
    if (values_agree(&*ours, &*theirs, path, false) == false) return false;
    return uses_meaning(aspect_name) ? values_agree(&*ours, &*theirs, path, true) : true;
}

std::vector<int> ReplyComparer::group(const std::string& aspect_name,
                                      const std::vector<const std::string*>& texts) const {
    std::vector<int> leaders(texts.size());
    std::iota(leaders.begin(), leaders.end(), 0);
    std::vector<int> left = is_exact(aspect_name) ? std::vector<int>() : leaders;
    for (int groups = uses_meaning(aspect_name) ? most_groups_by_meaning : most_groups;
         groups > 0 && !left.empty(); --groups) {
        const int leader = left[0];
        std::erase_if(left, [&](int index) {
            const std::optional<bool> same = agree(aspect_name, *texts[leader], *texts[index]);
            if (same != false) leaders[index] = same ? leader : -1;
            return same != false;
        });
    }
    return leaders;
}

}  // namespace isoprobe
