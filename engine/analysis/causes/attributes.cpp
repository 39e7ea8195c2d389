#include "engine/analysis/causes/attributes.h"

#include <algorithm>
#include <limits>
#include <set>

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

template <class Value>
std::vector<std::vector<std::string>> values_of(const RepliesByCase& by_case, Value value) {
    std::vector<std::vector<std::string>> values;
    for (const std::vector<const Outcome*>& outcomes : by_case) {
        std::vector<std::string>& row = values.emplace_back();
        for (const Outcome* outcome : outcomes) row.push_back(value(*outcome));
    }
    return values;
}

/// The keys that take several values among the replies' maps of this kind.
std::vector<std::string> varying_keys(const Run& run, const RepliesByCase& by_case, ValueId Outcome::*map) {
    std::set<ValueId> ids;
    for (const Outcome* outcome : flattened(by_case)) ids.insert(outcome->*map);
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
void add_count(const RepliesByCase& by_case, std::int32_t Outcome::*count, Attribute attribute, Name name,
               std::vector<Attribute>& attributes) {
    bool varies = false;
    for (const std::vector<const Outcome*>& outcomes : by_case) {
        int least = std::numeric_limits<int>::max();
        int most = -1;
        for (const Outcome* outcome : outcomes) {
            if (outcome->*count >= 0) least = std::min(least, outcome->*count);
            most = std::max(most, outcome->*count);
        }
        varies = varies || least < most;
        std::vector<std::string>& row = attribute.values.emplace_back();
        for (const Outcome* outcome : outcomes)
            row.push_back(outcome->*count < 0 ? "" : name(outcome->*count, least, most));
    }
    if (varies) attributes.push_back(std::move(attribute));
}

/// A value that is in each reply's own text was most likely cut from it.
bool is_cut_from_output(const Run& run, const RepliesByCase& by_case, const std::string& column) {
    return std::ranges::all_of(flattened(by_case), [&](const Outcome* outcome) {
        const std::string value = lower_case(trim(header(run.attributes[outcome->attributes], column)));
        return lower_case(run.texts[outcome->text]).find(value) != std::string::npos;
    });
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

std::vector<Attribute> varying_attributes(const Replies& replies, const RepliesByCase& by_case) {
    const Run& run = replies.run();
    const auto values = [&](ValueId Outcome::*map, const std::string& key) {
        return values_of(by_case,
                         [&](const Outcome& outcome) { return header(run.attributes[outcome.*map], key); });
    };
    std::vector<Attribute> attributes;
    for (const std::string& key : varying_keys(run, by_case, &Outcome::served)) {
        attributes.push_back({key, "the reported " + printable(key, 40),
                              key == "model" ? CauseKind::ModelVersion : CauseKind::HiddenRouting,
                              values(&Outcome::served, key)});
    }
    add_count(
        by_case, &Outcome::prompt_tokens,
        {"prompt-token count", "the reported prompt-token count", CauseKind::PromptTemplate},
        [](int count, int least, int /*most*/) { return "+" + std::to_string(count - least); }, attributes);
    add_count(
        by_case, &Outcome::cached_tokens, {"cache hits", "the reported cache hits", CauseKind::PromptCache},
        [](int count, int /*least*/, int most) { return count > 0 && count == most ? "warm" : "cold"; },
        attributes);
    for (const std::string& column : varying_keys(run, by_case, &Outcome::attributes)) {
        if (column == "vantage" && run.design.knows_requests()) {
            attributes.push_back({column, "the prober's vantage point", CauseKind::HiddenRouting,
                                  values(&Outcome::attributes, column)});
            continue;
        }
        if (is_named_as_result(column) || is_cut_from_output(run, by_case, column)) continue;
        attributes.push_back(
            {column, "the column " + in_quotes(column),
             is_named_as_backend(column) ? CauseKind::HiddenRouting : CauseKind::RecordedAttribute,
             values(&Outcome::attributes, column)});
    }
    std::ranges::stable_sort(attributes, {}, &Attribute::suggests);
    return attributes;
}

}  // namespace isoprobe
