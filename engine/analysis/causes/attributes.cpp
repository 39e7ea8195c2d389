#include "engine/analysis/causes/attributes.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/analysis/statistics/association.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// "parsedAnswer" and "parsed_answer" both give "parsed" and "answer".
std::vector<std::string> words_of_column(const std::string& column) {
    std::vector<std::string> words(1);
    for (std::size_t i = 0; i < column.size(); ++i) {
        const auto letter = static_cast<unsigned char>(column[i]);
        const bool hump = i > 0 && std::isupper(letter) != 0 &&
                          std::islower(static_cast<unsigned char>(column[i - 1])) != 0;
        if (hump || std::isalpha(letter) == 0) words.emplace_back();
        if (std::isalpha(letter) != 0) words.back() += static_cast<char>(std::tolower(letter));
    }
    return words;
}

bool has_word(const std::string& column, std::string_view list) {
    const std::vector<std::string> words = words_of_column(column);
    const std::vector<std::string_view> listed = split(list, ' ');
    return std::ranges::find_first_of(words, listed) != words.end();
}

bool is_named_as_backend(const std::string& column) {
    return has_word(column,
                    "backend datacenter device fingerprint gpu hardware host hostname node pod provider "
                    "region replica upstream zone");
}

/// `name_of` gives an empty name where there is no value.
template <class Name>
Attribute with_values(Attribute attribute, const ReplySample& sample, Name name_of) {
    std::unordered_map<std::string, int> numbers{{"", Attribute::absent}};
    for (const ReplySample::Item& item : sample.items) {
        const auto [entry, is_new] = numbers.try_emplace(name_of(item), attribute.value_names.size());
        if (is_new) attribute.value_names.push_back(entry->first);
        attribute.values.push_back(entry->second);
    }
    return attribute;
}

/// The keys that take several values among the replies' maps of this kind.
std::vector<std::string> varying_keys(const Run& run, const ReplySample& sample, ValueId Outcome::*map) {
    std::set<ValueId> ids;
    for (const ReplySample::Item& item : sample.items) ids.insert(item.outcome->*map);
    std::map<std::string, std::set<std::string_view>> values;
    for (const ValueId id : ids) {
        for (const auto& [key, value] : run.attributes[id]) values[key].insert(value);
    }
    std::vector<std::string> keys;
    for (const auto& [key, seen] : values) {
        if (seen.size() > 1) keys.push_back(key);
    }
    return keys;
}

/// Token counts compare across cases only by where they lie in their own case's range.
template <class Name>
void add_count(const ReplySample& sample, std::int32_t Outcome::*count, Attribute attribute, Name name,
               std::vector<Attribute>& attributes) {
    std::unordered_map<int, std::pair<int, int>> ranges;
    bool varies = false;
    for (const ReplySample::Item& item : sample.items) {
        const int tokens = item.outcome->*count;
        if (tokens < 0) continue;
        auto& [least, most] = ranges.try_emplace(item.case_index, tokens, tokens).first->second;
        varies = varies || tokens != least;
        least = std::min(least, tokens);
        most = std::max(most, tokens);
    }
    if (!varies) return;
    attributes.push_back(with_values(std::move(attribute), sample, [&](const ReplySample::Item& item) {
        const auto [least, most] = ranges[item.case_index];
        return item.outcome->*count < 0 ? std::string() : name(item.outcome->*count, least, most);
    }));
}

/// Ollama counts only the tokens that it had to compute, so a repeat counts far fewer than a new prompt.
bool counts_only_uncached_tokens(const ReplySample& sample) {
    std::unordered_map<int, int> most;
    for (const ReplySample::Item& item : sample.items)
        most[item.case_index] = std::max(most[item.case_index], item.outcome->prompt_tokens);
    int fewer = 0, tiny = 0;
    for (const ReplySample::Item& item : sample.items) {
        const int tokens = item.outcome->prompt_tokens;
        if (tokens < 0 || tokens == most[item.case_index]) continue;
        ++fewer;
        tiny += int{!is_whole_prompt_count(tokens) || (tokens <= 16 && 4 * tokens < most[item.case_index])};
    }
    return 2 * tiny > fewer;
}

/// A value that is in each reply's own text was most likely cut from it.
bool is_cut_from_output(const Run& run, const ReplySample& sample, const std::string& column) {
    return std::ranges::all_of(sample.items, [&](const ReplySample::Item& item) {
        const std::string value = lower_case(trim(header(run.attributes[item.outcome->attributes], column)));
        return lower_case(run.texts[item.outcome->text]).find(value) != std::string::npos;
    });
}

Attribute first_or_later(const ReplySample& sample) {
    Attribute attribute{first_reply_attribute,
                        "whether a reply was the first to its prompt",
                        CauseKind::PromptCache,
                        std::vector<int>(sample.items.size()),
                        {"first", "later"}};
    std::set<int> asked;
    for (const int index : sample.in_time_order)
        attribute.values[index] = asked.insert(sample.items[index].case_index).second ? 0 : 1;
    return attribute;
}

/// A balancer that takes its replicas in turn. Its number of replicas is the shortest cycle that fits well.
Attribute turn_in_rotation(const ReplySample& sample) {
    constexpr int most_replicas = 8;
    constexpr std::size_t most_replies_tried = 1000;
    int best = 2;
    double most_explained = 0;
    for (int cycle = 2; cycle <= most_replicas; ++cycle) {
        std::vector<Sighting> sightings;
        for (std::size_t place = 0; place < sample.items.size() && sightings.size() < most_replies_tried;
             ++place) {
            const ReplySample::Item& item = sample.items[sample.in_time_order[place]];
            if (std::size_t(item.case_index) * 10 < most_replies_tried)
                sightings.push_back({item.case_index, int(place % cycle), item.form});
        }
        const double explained = Association(std::move(sightings)).explained();
        if (explained <= most_explained * (cycle % best == 0 ? 1.3 : 1)) continue;
        best = cycle;
        most_explained = explained;
    }
    Attribute attribute{
        rotation_attribute,
        fmt::format(
            "the request's turn in a cycle of {}, as behind a balancer that takes its replicas in turn",
            best),
        CauseKind::HiddenRouting,
        std::vector<int>(sample.items.size()),
        {},
        most_replicas - 1};
    for (int turn = 1; turn <= best; ++turn) attribute.value_names.push_back("turn " + std::to_string(turn));
    for (std::size_t place = 0; place < sample.items.size(); ++place)
        attribute.values[sample.in_time_order[place]] = int(place % best);
    return attribute;
}

void add_columns(const Run& run, const ReplySample& sample, std::vector<Attribute>& attributes) {
    for (const std::string& column : varying_keys(run, sample, &Outcome::attributes)) {
        const bool is_vantage = column == vantage_attribute && run.design.knows_requests();
        if (!is_vantage && (is_named_as_result(column) || is_cut_from_output(run, sample, column))) continue;
        attributes.push_back(with_values(
            {column, is_vantage ? "the prober's vantage point" : "the column " + in_quotes(column),
             is_vantage || is_named_as_backend(column) ? CauseKind::HiddenRouting
                                                       : CauseKind::RecordedAttribute},
            sample, [&](const ReplySample::Item& item) {
                return header(run.attributes[item.outcome->attributes], column);
            }));
    }
}

/// A bad backend may give most of one route's replies, so that route's commonest would blame the good one.
int reference_form(const Replies& replies, int case_index, std::span<const ReplySample::Item> own) {
    const BaselineCase* earlier =
        replies.baseline_compares_alike() ? replies.baseline_case(case_index) : nullptr;
    std::map<int, int> everywhere;
    for (int route = 0; route < std::ssize(replies.suite().routes); ++route) {
        for (const int form : replies.forms(route, case_index)) ++everywhere[form];
    }
    return std::ranges::max(own, {},
                            [&](const ReplySample::Item& item) {
                                return std::tuple(
                                    replies.passes(*item.outcome),
                                    earlier != nullptr && earlier->usual == replies.form_text(item.form),
                                    everywhere[item.form]);
                            })
        .form;
}

RepliesByCase measured_replies(const Replies& replies, int route) {
    RepliesByCase by_case(replies.cases());
    for (int index = 0; index < replies.cases(); ++index) {
        for (const Outcome& outcome : replies.outcomes(route, index)) by_case[index].push_back(&outcome);
    }
    return by_case;
}

}  // namespace

bool is_named_as_result(const std::string& column) {
    return has_word(
               column,
               "acc accuracy ans answer bytes characters chars checksum choice class completion confidence "
               "content correct cost count digest duration elapsed em error extracted fail failed finish "
               "flag flagged grade hash judge label latency len length logprob logprobs margin match md ms "
               "ok outcome output parsed pass passed pred predicted prediction rating raw reason refusal "
               "reply response result reward right score seconds sha similarity size stop success text "
               "tokens truncated usage valid variant verdict words wrong") &&
           !has_word(column, "model") && !is_named_as_backend(column);
}

ReplySample::ReplySample(const Replies& replies, int route)
    : ReplySample(replies, measured_replies(replies, route)) {
    is_measured = true;
}

ReplySample::ReplySample(const Replies& replies, const RepliesByCase& by_case) {
    for (int index = 0; index < std::ssize(by_case); ++index) {
        const std::size_t begin = items.size();
        std::unordered_map<int, int> seen;
        for (const Outcome* outcome : by_case[index]) {
            const int form = replies.form_of(*outcome, replies.eval().compared_level());
            if (form != Replies::missing) ++seen[items.emplace_back(Item{outcome, index, form}).form];
        }
        if (seen.size() < 2) continue;
        ++varying_cases;
        const std::span own = std::span(items).subspan(begin);
        // Ties go to the form seen first, so that the choice does not look at any attribute.
        const int commonest =
            std::ranges::max(own, {}, [&](const Item& item) { return seen[item.form]; }).form;
        const int reference = reference_form(replies, index, own);
        for (Item& item : own) {
            item.can_split = true;
            item.flips = item.form != commonest;
            item.is_odd = item.form != reference;
        }
    }
    std::vector<std::pair<std::int64_t, int>> times;
    times.reserve(items.size());
    for (const Item& item : items) times.emplace_back(item.outcome->started_us, times.size());
    std::ranges::sort(times);
    for (const auto& [time, index] : times) in_time_order.push_back(index);
}

std::vector<Attribute> varying_attributes(const Replies& replies, const ReplySample& sample) {
    const Run& run = replies.run();
    std::vector<Attribute> attributes;
    for (const std::string& key : varying_keys(run, sample, &Outcome::served)) {
        attributes.push_back(
            with_values({key, "the reported " + printable(key, 40),
                         key == "model" ? CauseKind::ModelVersion : CauseKind::HiddenRouting},
                        sample, [&](const ReplySample::Item& item) {
                            return header(run.attributes[item.outcome->served], key);
                        }));
    }
    add_count(
        sample, &Outcome::cached_tokens, {"cache hits", "the reported cache hits", CauseKind::PromptCache},
        [](int count, int /*least*/, int most) {
            return std::string(count > 0 && count == most ? "warm" : "cold");
        },
        attributes);
    add_count(
        sample, &Outcome::prompt_tokens,
        counts_only_uncached_tokens(sample)
            ? Attribute{"prompt-token count",
                        "the reported count of prompt tokens, which leaves out those in the cache",
                        CauseKind::PromptCache}
            : Attribute{"prompt-token count", "the reported prompt-token count", CauseKind::PromptTemplate},
        [](int count, int least, int /*most*/) { return "+" + std::to_string(count - least); }, attributes);
    add_columns(run, sample, attributes);
    constexpr std::array order{CauseKind::ModelVersion, CauseKind::HiddenRouting, CauseKind::PromptCache,
                               CauseKind::PromptTemplate};
    std::ranges::stable_sort(attributes, {},
                             [&](const Attribute& each) { return std::ranges::find(order, each.suggests); });
    // With few cases, each one's own rhythm would pass for these.
    if (!sample.is_measured || sample.varying_cases < 3) return attributes;
    if (sample.items[0].outcome->started_us != 0) attributes.push_back(first_or_later(sample));
    if (run.design.knows_requests()) attributes.push_back(turn_in_rotation(sample));
    return attributes;
}

}  // namespace isoprobe
