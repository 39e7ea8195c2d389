#include "engine/analysis/gate/new_answers.h"

#include <algorithm>

#include "engine/store/placeholder.h"

namespace isoprobe {
namespace {

constexpr std::size_t longest_value_kept = 40;
constexpr std::size_t shortest_stock_text = 20;

std::string type_of_value(const std::string& value, bool is_field) {
    if (!is_field) return "<text>";
    if (value.empty()) return "<absent>";
    if (value == "null" || value == "[]" || value == "{}" || value == "\"\"") return value;
    return value[0] == '"' ? "<text>" : (value[0] == '[' ? "<list>" : "<number or truth value>");
}

/// What a baseline keeps of a value.
std::string seen_key(Poll::Value value, const std::string& name, bool by_type) {
    if (value == &Poll::no_answer) return "<no answer>";
    if (by_type) return type_of_value(*value, name != aspect::reply);
    return value->size() <= longest_value_kept && !value->starts_with('<') ? *value
                                                                           : "<" + short_hash(*value) + ">";
}

/// One aspect's values, by case and then as a poll lays them out.
struct AspectValues {
    AspectValues(const UsualReplies& usual, const std::string& name) {
        for (int index = 0; index < usual.replies().cases(); ++index) {
            const std::vector<Poll::Value>& values = by_case.emplace_back(usual.poll(name, index).values());
            for (const Poll::Value value : std::set(values.begin(), values.end())) ++cases_with[value];
        }
        cases_with.erase(nullptr);
    }

    bool is_stock_text(Poll::Value value, double share_of_cases) const {
        return value->size() >= shortest_stock_text &&
               cases_with.at(value) >= std::max(2.0, share_of_cases * double(by_case.size()));
    }

    bool are_too_many_to_list() const {
        std::size_t distinct = 0, replies = 0;
        for (const auto& [value, cases] : cases_with) distinct += cases;
        for (const std::vector<Poll::Value>& values : by_case)
            replies += values.size() - std::ranges::count(values, nullptr);
        return distinct > std::min(8 * by_case.size(), std::max(3 * by_case.size(), replies / 4));
    }

    std::vector<std::vector<Poll::Value>> by_case;
    std::unordered_map<Poll::Value, int> cases_with;
};

std::set<std::string> keys_seen_in(const BaselineCase& each, const std::string& name, bool by_type) {
    const std::string usual = name == aspect::reply ? each.usual : field_in_reply(each.usual, name);
    std::set<std::string> keys{seen_key(&usual, name, by_type)};
    if (const auto others = each.other_usual.find(name); others != each.other_usual.end()) {
        for (const auto& [route, value] : others->second) keys.insert(seen_key(&value, name, by_type));
    }
    if (const auto others = each.also_seen.find(name); others != each.also_seen.end())
        keys.insert(others->second.begin(), others->second.end());
    return keys;
}

void record_case(const Replies& replies, const std::string& name, const std::vector<Poll::Value>& values,
                 bool by_type, BaselineCase& each) {
    std::map<std::string, int> counts;
    for (const Poll::Value value : values) {
        if (value != nullptr) ++counts[seen_key(value, name, by_type)];
    }
    const std::set<std::string> usual = keys_seen_in(each, name, by_type);
    for (const auto& [key, count] : counts) {
        if (!usual.contains(key)) each.also_seen[name].push_back(key);
    }
    const auto marks = each.marks.find(name);
    for (std::size_t cell = 0; cell < values.size() && marks != each.marks.end(); ++cell) {
        const auto own = marks->second.find(replies.suite().routes[cell / replies.rollouts()].name);
        if (own == marks->second.end() || own->second[cell % replies.rollouts()] != mark::miss) continue;
        if (values[cell] != nullptr && counts[seen_key(values[cell], name, by_type)] == 1)
            own->second[cell % replies.rollouts()] = mark::only_once;
    }
}

}  // namespace

void record_seen_values(const UsualReplies& usual, const std::string& aspect_name, EvalBaseline& baseline) {
    const AspectValues values(usual, aspect_name);
    const bool by_type = !usual.replies().comparer().is_exact(aspect_name) || values.are_too_many_to_list();
    if (by_type) baseline.by_type.insert(aspect_name);
    if (by_type && std::ranges::any_of(values.cases_with, [&](const auto& entry) {
            return values.is_stock_text(entry.first, 0.2);
        }))
        baseline.with_stock_texts.insert(aspect_name);
    for (std::size_t index = 0; index < values.by_case.size(); ++index)
        record_case(usual.replies(), aspect_name, values.by_case[index], by_type, baseline.cases[index]);
}

std::vector<Marks> seen_marks(const UsualReplies& usual, const std::string& aspect_name) {
    const Replies& replies = usual.replies();
    const AspectValues values(usual, aspect_name);
    const bool by_type = replies.baseline()->by_type.contains(aspect_name);
    // A text that says nothing contradicts nothing, but it gives itself away by serving for every case.
    const bool minds_stock_texts =
        by_type && replies.cases() >= 5 && !replies.baseline()->with_stock_texts.contains(aspect_name);
    std::vector<Marks> marks(replies.suite().routes.size(), {replies.rollouts()});
    for (int index = 0; index < replies.cases(); ++index) {
        const BaselineCase* earlier = replies.baseline_case(index);
        const std::set<std::string> seen =
            earlier == nullptr ? std::set<std::string>() : keys_seen_in(*earlier, aspect_name, by_type);
        for (std::size_t cell = 0; cell < values.by_case[index].size(); ++cell) {
            const Poll::Value value = values.by_case[index][cell];
            char& found = (marks[cell / replies.rollouts()].cells += mark::unknown).back();
            if (value == nullptr || earlier == nullptr) continue;
            found = seen.contains(seen_key(value, aspect_name, by_type)) &&
                            !(minds_stock_texts && values.is_stock_text(value, 0.8))
                        ? mark::hit
                        : mark::miss;
        }
    }
    return marks;
}

}  // namespace isoprobe
