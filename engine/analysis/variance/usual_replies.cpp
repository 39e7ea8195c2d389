#include "engine/analysis/variance/usual_replies.h"

#include <algorithm>

#include "engine/analysis/gate/usable_replies.h"
#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// A tie goes by the text, which no reply's own vote can change.
bool outweighs(const std::pair<Poll::Value, double>& one, const std::pair<Poll::Value, double>& other) {
    return std::abs(one.second - other.second) > 1e-9 ? one.second > other.second : *one.first < *other.first;
}

/// In an audit's own run the wrong model's replies must not be the usual ones, however many routes serve it.
std::vector<int> not_vouched_for(const Replies& replies) {
    const Run& run = replies.run();
    std::vector<int> routes;
    if (!run.design.is_audit() || !run.audit) return routes;
    for (int route = 0; route < std::ssize(run.suite->routes); ++route) {
        if (!run.audit->vouches_for(run.suite->routes[route].name)) routes.push_back(route);
    }
    if (routes.size() == run.suite->routes.size()) routes.clear();
    return routes;
}

}  // namespace

const std::string Poll::no_answer;

Poll::Poll(int rollouts, std::vector<Value> values, std::vector<Value> groups, std::vector<int> silenced)
    : rollouts_(rollouts),
      values_(std::move(values)),
      groups_(std::move(groups)),
      silenced_(std::move(silenced)),
      voters_(groups_.size() / rollouts) {
    const auto votes = [](Value group) { return group != nullptr && group != &no_answer; };
    for (std::size_t cell = 0; cell < groups_.size(); ++cell) {
        voters_[cell / rollouts] += int{votes(groups_[cell])};
        known_ += int{groups_[cell] != nullptr};
    }
    std::unordered_map<Value, double> weights;
    for (std::size_t cell = 0; cell < groups_.size(); ++cell) {
        if (votes(groups_[cell])) weights[groups_[cell]] += weight_of_a_vote(int(cell / rollouts));
    }
    ranked_.assign(weights.begin(), weights.end());
    std::ranges::sort(ranked_, outweighs);
}

double Poll::weight_of_a_vote(int route) const {
    return std::ranges::count(silenced_, route) > 0 ? 0 : 1.0 / voters_[route];
}

int Poll::votes_on(int route, Value group) const {
    return static_cast<int>(
        std::ranges::count(std::span(groups_).subspan(std::size_t(route) * rollouts_, rollouts_), group));
}

Poll::Value Poll::commonest_on(int route) const {
    // Boyer and Moore's vote: a majority is what is left when unlike values cancel each other.
    Value leader = nullptr;
    int lead = 0;
    for (const Value group : std::span(groups_).subspan(std::size_t(route) * rollouts_, rollouts_)) {
        if (group == nullptr || group == &no_answer) continue;
        if (lead == 0) leader = group;
        lead += group == leader ? 1 : -1;
    }
    return leader != nullptr && 2 * votes_on(route, leader) > std::max(voters_[route], 2) ? leader
                                                                                          : commonest();
}

char Poll::mark(int route, int rollout) const {
    const Value group = groups_[route * rollouts_ + rollout];
    if (group == &no_answer) return mark::miss;
    if (group == nullptr || known_ < 2) return mark::unknown;
    // Without its own vote, only the heaviest can still be the heaviest.
    const std::pair own(group, ranked_[0].second - weight_of_a_vote(route));
    return group == commonest() && own.second > 1e-9 && (ranked_.size() == 1 || outweighs(own, ranked_[1]))
               ? mark::hit
               : mark::miss;
}

std::string Poll::marks_on(int route) const {
    const Value usual = commonest_on(route);
    const bool is_majority_without_one =
        usual != nullptr && 2 * (votes_on(route, usual) - 1) > voters_[route] - 1;
    std::string marks;
    for (int rollout = 0; rollout < rollouts_; ++rollout) {
        const char among_all = mark(route, rollout);
        const bool is_usual = groups_[route * rollouts_ + rollout] == usual &&
                              (is_majority_without_one || among_all == mark::hit);
        marks += among_all == mark::unknown ? among_all : (is_usual ? mark::hit : mark::miss);
    }
    return marks;
}

UsualReplies::UsualReplies(const Replies& replies) : replies_(replies), silenced_(not_vouched_for(replies)) {
    const Eval& eval = replies.eval();
    const bool only_answer_counts = eval.level == Level::Meaning || eval.level == Level::Actions ||
                                    (eval.level == Level::Answer && !eval.extract.empty());
    if (!only_answer_counts && !replies.run().redacted) find_fields();
}

void UsualReplies::find_fields() {
    std::unordered_map<int, int> counts;
    for (int route = 0; route < std::ssize(replies_.suite().routes); ++route) {
        for (int index = 0; index < replies_.cases(); ++index) {
            for (const int form : replies_.forms(route, index, Level::ParsedJson)) ++counts[form];
        }
    }
    counts.erase(Replies::missing);
    std::map<std::string, int> replies_with;
    int json_lead = 0;
    for (const auto& [form, count] : counts) {
        for (const auto& [path, value] : fields_of(replies_.form_text(form))) {
            fields_[form][path] = &*values_.insert(value).first;
            replies_with[path] += count;
        }
        json_lead += fields_.contains(form) ? count : -count;
    }
    const std::vector<std::string> earlier =
        replies_.baseline_compares_alike() ? replies_.baseline()->fields : std::vector<std::string>();
    for (const std::string& path : earlier) replies_with.erase(path);
    std::vector<std::string> paths;
    for (const auto& [path, count] : replies_with) {
        const FieldRule* rule = rule_for(replies_.eval(), path);
        if (json_lead > 0 && (rule == nullptr || !rule->ignored)) paths.push_back(path);
    }
    // A noisy field would hide the others that are measured with it, so it is among the first to stand alone.
    std::map<std::string, std::set<Poll::Value>> values_of;
    for (const auto& [form, fields] : fields_) {
        for (const auto& [path, value] : fields) values_of[path].insert(value);
    }
    std::ranges::stable_sort(paths, std::greater{}, [&](const std::string& path) {
        return std::pair(values_of[path].size(), replies_with[path]);
    });
    paths.insert(paths.begin(), earlier.begin(), earlier.end());
    if (paths.size() > most_fields || std::ranges::count(earlier, aspect::other_fields) > 0)
        join_other_fields(paths);
    std::ranges::sort(paths);
    aspects_.insert(aspects_.end(), paths.begin(), paths.end());
}

void UsualReplies::join_other_fields(std::vector<std::string>& paths) {
    std::erase(paths, aspect::other_fields);
    paths.resize(std::min(paths.size(), most_fields));
    const std::set alone(paths.begin(), paths.end());
    for (auto& [form, fields] : fields_) {
        Json others = Json::object();
        for (const auto& [path, value] : fields) {
            if (!alone.contains(path) && rule_for(replies_.eval(), path + "/*") == nullptr)
                others[path] = try_parse_json(*value).value_or(Json());
        }
        fields[aspect::other_fields] = &*values_.insert(dump(others)).first;
    }
    paths.emplace_back(aspect::other_fields);
}

Poll UsualReplies::poll(const std::string& aspect_name, int case_index) const {
    const bool is_whole = aspect_name == aspect::reply;
    const Poll::Value absent = &*values_.insert("").first;
    const auto text_of = [&](int form) {
        return form == Replies::missing ? nullptr : &replies_.form_text(form);
    };
    const auto field_of = [&](int form) {
        const auto fields = fields_.find(form);
        return fields != fields_.end() && fields->second.contains(aspect_name)
                   ? fields->second.at(aspect_name)
                   : absent;
    };
    std::vector<Poll::Value> values, groups;
    for (int route = 0; route < std::ssize(replies_.suite().routes); ++route) {
        const std::span<const Outcome> outcomes = replies_.outcomes(route, case_index);
        const std::span<const int> forms =
            replies_.forms(route, case_index, is_whole ? replies_.eval().exact_level() : Level::ParsedJson);
        const std::span<const int> grouped = replies_.forms(route, case_index);
        for (int rollout = 0; rollout < replies_.rollouts(); ++rollout) {
            if (!has_answer(replies_.run(), outcomes[rollout])) {
                groups.push_back(
                    values.emplace_back(outcomes[rollout].has_output() ? &Poll::no_answer : nullptr));
                continue;
            }
            values.push_back(is_whole ? text_of(forms[rollout]) : field_of(forms[rollout]));
            groups.push_back(is_whole ? text_of(grouped[rollout]) : values.back());
        }
    }
    if (!is_whole && !replies_.comparer().is_exact(aspect_name))
        groups = group_field(aspect_name, case_index, values);
    return {replies_.rollouts(), std::move(values), std::move(groups), silenced_};
}

std::vector<Poll::Value> UsualReplies::group_field(const std::string& path, int case_index,
                                                   const std::vector<Poll::Value>& values) const {
    std::vector<Poll::Value> texts = values;
    std::erase_if(texts, [](Poll::Value value) { return value == nullptr || value == &Poll::no_answer; });
    texts = in_leading_order(std::move(texts), replies_.comparer().uses_meaning(path));
    if (const std::optional<std::string> usual = usual_in_baseline(path, case_index))
        texts.insert(texts.begin(), &*values_.insert(*usual).first);
    const std::vector<int> leaders = replies_.comparer().group(path, texts);
    std::map<Poll::Value, Poll::Value> group_of{{&Poll::no_answer, &Poll::no_answer}};
    for (std::size_t index = 0; index < texts.size(); ++index)
        group_of[texts[index]] = leaders[index] < 0 ? nullptr : texts[leaders[index]];
    std::vector<Poll::Value> groups(values.size());
    std::ranges::transform(values, groups.begin(), [&](Poll::Value value) { return group_of[value]; });
    return groups;
}

std::optional<std::string> UsualReplies::route_in_baseline(int route) const {
    if (replies_.baseline() == nullptr) return std::nullopt;
    const std::vector<std::string>& earlier = replies_.baseline()->routes;
    if (earlier.size() == 1 && replies_.suite().routes.size() == 1) return earlier[0];
    const std::string& name = replies_.suite().routes[route].name;
    return std::ranges::count(earlier, name) > 0 ? std::optional(name) : std::nullopt;
}

std::optional<std::string> UsualReplies::usual_in_baseline(const std::string& aspect_name, int case_index,
                                                           const std::string& route) const {
    const BaselineCase* earlier =
        replies_.baseline_compares_alike() ? replies_.baseline_case(case_index) : nullptr;
    if (earlier == nullptr || earlier->usual.empty()) return std::nullopt;
    if (const auto other = earlier->other_usual.find(aspect_name); other != earlier->other_usual.end()) {
        for (const std::string& whose : {route, std::string(every_route)}) {
            if (other->second.contains(whose)) return other->second.at(whose);
        }
    }
    return aspect_name == aspect::reply ? earlier->usual : field_in_reply(earlier->usual, aspect_name);
}

std::optional<std::string> UsualReplies::usual_on_route(const std::string& aspect_name, int case_index,
                                                        int route) const {
    return usual_in_baseline(aspect_name, case_index, route_in_baseline(route).value_or(""));
}

const RouteFacts* UsualReplies::facts_in_baseline(int route) const {
    const std::optional<std::string> name = route_in_baseline(route);
    if (!name) return nullptr;
    const auto found = replies_.baseline()->facts.find(*name);
    return found == replies_.baseline()->facts.end() ? nullptr : &found->second;
}

std::string UsualReplies::marks_against(const std::string& usual, const std::string& aspect_name,
                                        const Poll& poll, int route) const {
    std::map<Poll::Value, char> known{{nullptr, mark::unknown}, {&Poll::no_answer, mark::miss}};
    std::string marks;
    for (int rollout = 0; rollout < replies_.rollouts(); ++rollout) {
        const auto [entry, is_new] = known.try_emplace(poll.value(route, rollout), mark::unknown);
        // A redacted copy has only hashes, which a rule cannot be applied to.
        const bool can_tell =
            is_new && (!replies_.run().redacted || replies_.comparer().is_exact(aspect_name));
        if (const std::optional<bool> same =
                can_tell ? replies_.comparer().agree(aspect_name, usual, *entry->first) : std::nullopt)
            entry->second = *same ? mark::hit : mark::miss;
        marks += entry->second;
    }
    return marks;
}

}  // namespace isoprobe
