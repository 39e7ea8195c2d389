#include "engine/analysis/causes/route_facts.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/analysis/causes/attributes.h"
#include "engine/analysis/causes/experiments.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/store/format.h"
#include "engine/store/placeholder.h"

namespace isoprobe {
namespace {

struct FactKind {
    std::string_view prefix;  // of the key
    CauseKind suggests;
    const char* subject;  // {} is the rest of the key
    bool is_setting;      // then its absence is a value too
};

constexpr FactKind fact_kinds[] = {
    {"reported model", CauseKind::ModelVersion, "The reported model", false},
    {"model", CauseKind::ModelVersion, "The model asked for", false},
    {"first request of ", CauseKind::AppInput, "The app's first request", false},
    {"prompt", CauseKind::RequestParameters, "The suite's prompt", false},
    {"tokens of prompt ", CauseKind::PromptTemplate, "The token count of one and the same prompt", false},
    {"parameter ", CauseKind::RequestParameters, "The parameter `{}`", true},
    {"launch ", CauseKind::LaunchFlags, "The launch setting `{}`", true},
    {"reported upstream", CauseKind::HiddenRouting, "The reported upstream", false},
    {"reported service_tier", CauseKind::HiddenRouting, "The reported service tier", false},
    {"runner ", CauseKind::Backend, "The runner's flag `{}`", true},
    {"reported ", CauseKind::Backend, "The reported {}", false},
    {"column ", CauseKind::Backend, "The column {}", false},
    {"header ", CauseKind::Backend, "The header {}", true},
    {"route ", CauseKind::Backend, "The route's {}", false}};

const FactKind* kind_of_fact(const std::string& key) {
    const auto* found = std::ranges::find_if(fact_kinds, [&](const FactKind& kind) {
        return kind.prefix.ends_with(' ') ? key.starts_with(kind.prefix) : key == kind.prefix;
    });
    return found == std::end(fact_kinds) ? nullptr : found;
}

std::string hashed_fact(std::string_view value) {
    return "#" + short_hash(value);
}

void add_parameters(const Replies& replies, int route, RouteFacts& facts) {
    const Route& spec = replies.suite().routes[route];
    const Sampling sent = sampling_sent(replies.eval(), spec);
    const auto add = [&](const std::string& name, const std::string& json) {
        const Json value = try_parse_json(json).value_or(Json());
        facts["parameter " + name] = {value.is_number() || value.is_boolean() ? json : hashed_fact(json)};
    };
    for (const auto& [name, value] : sent.values) add(name, value);
    for (const Json body = try_parse_json(spec.body).value_or(Json::object());
         const auto& [name, value] : body.items())
        add("body." + name, dump(value));
    if (spec.stream) add("stream", "true");
}

/// Each flag with the words that follow it.
void add_launch(const Launch& launch, RouteFacts& facts) {
    std::map<std::string, std::string> settings = launch.env;
    std::string flag = "command";
    for (const std::string& word : launch.command) {
        if (word.starts_with('-') && !parse_number(word)) {
            flag = word.substr(0, word.find('='));
            settings[flag] += word.size() > flag.size() ? " " + word.substr(flag.size() + 1) : "";
        } else {
            // A bare number before any flag is most likely the port.
            settings[flag] += flag == "command" && parse_number(word) ? "" : " " + word;
        }
    }
    for (const char* place : {"--port", "--host", "OLLAMA_HOST", "CUDA_VISIBLE_DEVICES"})
        settings.erase(place);
    for (const auto& [name, value] : settings) facts["launch " + name] = {hashed_fact(value)};
}

/// Values that under one reply in twenty had are left out.
void add_recorded(const Replies& replies, int route, ValueId Outcome::*map, const std::string& prefix,
                  RouteFacts& facts) {
    std::map<ValueId, int> ids;
    int total = 0;
    for (const Outcome& outcome : replies.run().grids[replies.eval_index()][route].cells) {
        total += int{outcome.ok()};
        if (outcome.ok()) ++ids[outcome.*map];
    }
    std::map<std::pair<std::string_view, std::string_view>, int> counts;
    for (const auto& [id, count] : ids) {
        for (const auto& [key, value] : replies.run().attributes[id]) counts[{key, value}] += count;
    }
    const bool is_column = map == &Outcome::attributes;
    for (const auto& [entry, count] : counts) {
        const std::string key(entry.first), value(entry.second);
        if (is_column
                ? count == total && !is_named_as_result(key) && value != replies.suite().routes[route].name
                : 20 * count >= total)
            facts[prefix + key].push_back(value);
    }
}

/// One prompt is enough to show a text that the provider adds to all. It is the same one in every run.
void add_token_count(const Replies& replies, int route, RouteFacts& facts) {
    std::map<std::string, int> cases;
    for (int index = 0; index < std::min(replies.cases(), 200); ++index)
        cases[short_hash(encode_messages(replies.eval().cases[index].messages))] = index;
    std::set<std::string> counts, first_requests;
    for (const Outcome& outcome : replies.outcomes(route, cases.begin()->second)) {
        if (const std::span turns = replies.run().turns_of(outcome); !turns.empty())
            first_requests.insert(fmt::format("#{:x}", turns[0].request));
        if (outcome.ok() && is_whole_prompt_count(outcome.prompt_tokens))
            counts.insert(std::to_string(outcome.prompt_tokens));
    }
    // An app writes the prompt itself. One that varies within a run says nothing by differing from another's.
    const std::string prompt = cases.begin()->first + (first_requests.empty() ? "" : *first_requests.begin());
    if (first_requests.size() == 1)
        facts["first request of " + cases.begin()->first] = {*first_requests.begin()};
    if (!counts.empty()) facts["tokens of prompt " + prompt] = {counts.begin(), counts.end()};
}

std::vector<std::string> values_in(const RouteFacts& facts, const std::string& key) {
    return facts.contains(key) ? facts.at(key) : std::vector<std::string>();
}

bool is_greedy_by(const RouteFacts& facts) {
    const std::vector<std::string> values = values_in(facts, "parameter temperature");
    return !values.empty() && parse_number(values[0]) == 0;
}

/// What cannot change a reply, or is told better by another fact.
bool is_idle(const std::string& key, const RouteFacts& ours, const RouteFacts& theirs) {
    if (key == "model") return ours.contains("reported model") && theirs.contains("reported model");
    const bool is_for_sampling =
        key == "parameter seed" || key == "parameter top_p" || key == "parameter top_k";
    return key == "parameter logprobs" || (is_for_sampling && is_greedy_by(ours) && is_greedy_by(theirs));
}

std::string values_in_words(const std::vector<std::string>& values) {
    if (values.empty()) return "not set";
    std::vector<std::string> words;
    words.reserve(values.size());
    for (const std::string& value : values)
        words.push_back(parse_number(value) || value == "true" || value == "false" ? value
                                                                                   : in_quotes(value, 80));
    return values[0].starts_with('#') ? "set" : printable(join(words, " or "), 240);
}

}  // namespace

RouteFacts facts_of(const Replies& replies, int route) {
    RouteFacts facts;
    add_recorded(replies, route, &Outcome::served, "reported ", facts);
    add_recorded(replies, route, &Outcome::attributes, "column ", facts);
    if (!replies.run().design.knows_requests()) return facts;
    const Route& spec = replies.suite().routes[route];
    if (!spec.model.empty()) facts["model"] = {spec.model};
    facts["prompt"] = {hashed_fact(encode_messages(replies.eval().prompt))};
    facts["route api"] = {spec.api};
    facts["route concurrency"] = {std::to_string(spec.concurrency)};
    add_parameters(replies, route, facts);
    add_token_count(replies, route, facts);
    if (spec.launch) add_launch(*spec.launch, facts);
    for (const auto& [flag, value] : spec.local) facts["runner " + flag] = {value};
    for (const auto& [name, value] : spec.headers) facts["header " + name] = {hashed_fact(value)};
    return facts;
}

std::vector<RecordedDifference> differences_between(const RouteFacts& ours, const RouteFacts& theirs,
                                                    const std::string& link) {
    RouteFacts either = ours;
    either.insert(theirs.begin(), theirs.end());
    // A launched engine and a hosted service are not two settings of one thing.
    const bool both_launched = ours.contains("launch command") && theirs.contains("launch command");
    const bool both_local = ours.contains("runner model") && theirs.contains("runner model");
    std::vector<RecordedDifference> differences;
    for (const auto& [key, values] : either) {
        const FactKind* kind = kind_of_fact(key);
        const std::vector<std::string> here = values_in(ours, key), there = values_in(theirs, key);
        if (kind == nullptr || is_idle(key, ours, theirs) ||
            (!kind->is_setting && (here.empty() || there.empty())) ||
            (key.starts_with("launch ") && !both_launched) || (key.starts_with("runner ") && !both_local) ||
            std::ranges::find_first_of(here, there) != here.end())
            continue;
        const std::string name = kind->suggests == CauseKind::PromptTemplate ? "prompt-token count"
                                                                             : key.substr(key.find(' ') + 1);
        const std::string now = values_in_words(here), then = values_in_words(there);
        differences.push_back(
            {key, name, kind->suggests,
             replace_all(kind->subject, "{}", printable(name, 60)) +
                 (now == then ? " differs" : fmt::format(" is {} {} {}", now, link, then))});
    }
    std::ranges::stable_sort(differences, {},
                             [](const RecordedDifference& each) { return kind_of_fact(each.key); });
    return differences;
}

std::vector<RecordedDifference> differences_from_baseline(const UsualReplies& usual, int route) {
    const RouteFacts* earlier = usual.facts_in_baseline(route);
    if (earlier == nullptr) return {};
    return differences_between(facts_of(usual.replies(), route), *earlier, "and was");
}

std::string sole_difference(const std::vector<RecordedDifference>& differences) {
    const auto is_lever = [](const RecordedDifference& each) { return each.suggests != CauseKind::Backend; };
    return std::ranges::count_if(differences, is_lever) == 1
               ? std::ranges::find_if(differences, is_lever)->sentence
               : "";
}

std::string differences_in_words(const std::vector<RecordedDifference>& differences) {
    constexpr std::size_t most_listed = 6;
    std::string text;
    for (const RecordedDifference& each :
         std::span(differences).first(std::min(differences.size(), most_listed)))
        text += " " + each.sentence + ".";
    if (differences.size() > most_listed)
        text += fmt::format(" {} more things differ.", differences.size() - most_listed);
    return text + (differences.size() > 1 ? " This run cannot tell these apart." : "");
}

}  // namespace isoprobe
