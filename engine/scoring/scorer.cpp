#include "engine/scoring/scorer.h"

#include <algorithm>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/scoring/json_schema.h"
#include "engine/scoring/text_measures.h"

namespace isoprobe {
namespace {

using Score = std::optional<double>;

/// A JSON list, or else the text cut at its commas.
std::vector<std::string> list_items(std::string_view text) {
    std::vector<std::string> items;
    if (const auto list = try_parse_json(text); list && list->is_array()) {
        for (const Json& item : *list) items.push_back(as_text(item));
    } else {
        for (const std::string_view item : split(text, ',')) items.emplace_back(trim(item));
    }
    std::erase(items, "");
    if (items.empty()) throw std::invalid_argument("it lists nothing");
    return items;
}

bool same_value(const Json& value, const std::string& expected) {
    const auto canonical = canonical_json(expected);
    return trim(as_text(value)) == trim(expected) ||
           (canonical && !value.is_string() && canonical == canonical_json(dump(value)));
}

/// One field if it is named; else the share of the expected object's fields that match.
double match_fields(const std::string& field, const std::string& answer, const std::string& expected) {
    const Json wanted = field.empty() ? try_parse_json(expected).value_or(Json()) : Json();
    if (field.empty() && (!wanted.is_object() || wanted.empty()))
        throw std::invalid_argument("it is not a JSON object, and the scorer names no field");
    const Json given = parse_unfenced(answer).value_or(Json());
    if (!field.empty()) {
        const Json* value = find_pointer(given, field);
        return double(value != nullptr && same_value(*value, expected));
    }
    double matching = 0;
    for (const auto& [key, value] : wanted.items())
        matching += double(given.contains(key) && canonical_json(dump(given[key])).value_or("a") ==
                                                      canonical_json(dump(value)).value_or("b"));
    return matching / static_cast<double>(wanted.size());
}

double match_number(const Scorer& scorer, const std::string& answer, const std::string& expected) {
    const std::vector<double> wanted = find_numbers(expected);
    if (wanted.size() != 1 || !std::isfinite(wanted[0])) throw std::invalid_argument("it is not one number");
    if (std::abs(wanted[0]) >= 0x1p53 && scorer.relative_tolerance == 0)
        throw std::invalid_argument("it is too large to compare exactly");
    const std::vector<double> given = find_numbers(answer);
    const double allowed = std::max(scorer.tolerance, scorer.relative_tolerance * std::abs(wanted[0]));
    // The slack keeps 0.4 within 0.1 of 0.3, as it is in decimal.
    return double(!given.empty() && std::abs(given.back() - wanted[0]) <= allowed * (1 + 1e-9));
}

Score match_text(const std::string& type, const std::string& answer, const std::string& expected) {
    const auto is_in_answer = [&](std::string_view part) { return answer.find(part) != std::string::npos; };
    if (type == "equals") return double(answer == trim(expected));
    if (type == "contains") return double(is_in_answer(trim(expected)));
    if (type == "contains-any") return double(std::ranges::any_of(list_items(expected), is_in_answer));
    if (type == "contains-all") return double(std::ranges::all_of(list_items(expected), is_in_answer));
    if (type == "starts-with") return double(answer.starts_with(trim(expected)));
    if (type == "levenshtein") return levenshtein_similarity(answer, trim(expected));
    if (type == "token-f1") return token_f1(answer, expected);
    throw std::invalid_argument("there is no scorer " + in_quotes(type));
}

Score match(const Scorer& scorer, const std::string& answer, const std::string& expected) {
    const std::string& type = scorer.type;
    if (type == "is-json") return double(parse_unfenced(answer).has_value());
    if (type == "json-field") return match_fields(scorer.field, answer, expected);
    if (type == "number") return match_number(scorer, answer, expected);
    if (type == "regex") {
        const auto matches = Regex((scorer.ignore_case ? "(?i)" : "") + expected).find_all(answer);
        return matches ? Score(double(!matches->empty())) : std::nullopt;
    }
    const bool folds_by_name = type.starts_with("icontains");
    if (!folds_by_name && !scorer.ignore_case) return match_text(type, answer, expected);
    return match_text(type.substr(folds_by_name ? 1 : 0), fold_case(answer), fold_case(expected));
}

Score negate_if(bool negated, Score score) {
    return negated && score ? Score(1 - *score) : score;
}

/// One of promptfoo's `__expected` cells: "TYPE: VALUE", "is-json", or a bare value to equal.
Score match_assertion(const std::string& assertion, const std::string& answer, Flaw flaw) {
    const std::size_t colon = assertion.find(':');
    const std::string name(trim(std::string_view(assertion).substr(0, colon)));
    const std::string plain = name.substr(name.starts_with("not-") ? 4 : 0);
    static const Regex foreign(
        R"(^(javascript|fn|eval|python|ruby|file|grade|similar|llm-rubric|factuality|model-graded-\S+|answer-relevance|context-\S+|)"
        R"(classifier|moderation|webhook|levenshtein|rouge-n|bleu|cost|latency|perplexity\S*|(is|contains)-(xml|sql|html|refusal|valid\S+))(\(.*\))?$|^contains-json$)");
    // promptfoo gains assertions all the time, and most have a name with a hyphen or a threshold.
    static const Regex shaped_as_one(
        R"(^([a-z][a-z0-9]+|g)(-[a-z][a-z0-9]+)+(\(.*\))?$|^[a-z]+\([0-9.]+\)$|^(gleu|meteor|pi|guardrails|human|trajectory|promptfoo)$)");
    const bool has_value = colon != std::string::npos;
    if ((foreign.is_found_in(plain) && (has_value || plain.find('-') != std::string::npos)) ||
        (has_value && shaped_as_one.is_found_in(plain) && std::ranges::count(scorer_types(), plain) == 0))
        throw std::invalid_argument("promptfoo's " + in_quotes(plain) + " is not supported");
    Scorer scorer;
    const bool is_ours =
        plain == "equals" || plain == "regex" || plain == "starts-with" || plain.find("contains") <= 1;
    if (!(has_value ? is_ours : plain == "is-json") || !set_scorer_type(scorer, name))
        return match({"equals"}, answer, assertion);
    if (fails_unseen(scorer, flaw)) return 0;
    return negate_if(scorer.negated,
                     match(scorer, answer, has_value ? std::string(trim(assertion.substr(colon + 1))) : ""));
}

}  // namespace

const std::vector<std::string>& scorer_types() {
    static const std::vector<std::string> types{
        "equals",        "contains",    "icontains", "contains-any", "contains-all", "icontains-any",
        "icontains-all", "starts-with", "regex",     "is-json",      "json-schema",  "json-field",
        "number",        "levenshtein", "token-f1",  "command",      "judge"};
    return types;
}

bool set_scorer_type(Scorer& scorer, std::string_view name) {
    scorer.negated = name.starts_with("not-");
    scorer.type = name.substr(scorer.negated ? 4 : 0);
    return std::ranges::count(scorer_types(), scorer.type) > 0;
}

bool is_deferred(const Scorer& scorer) {
    return scorer.type == "command" || scorer.type == "judge";
}

bool needs_expected(const Scorer& scorer) {
    return !is_deferred(scorer) && scorer.type != "is-json" && scorer.type != "json-schema";
}

bool fails_unseen(const Scorer& scorer, Flaw flaw) {
    if (flaw == Flaw::AppFailed) return true;
    return scorer.negated ? flaw != Flaw::None : scorer.type == "judge" && flaw == Flaw::Empty;
}

ReplyScorer::ReplyScorer(const Eval& eval) : scorer_(eval.scorer), extract_(eval.extract) {
    if (scorer_.type == "json-schema") schema_ = std::make_shared<JsonSchema>(scorer_.schema);
}

void ReplyScorer::check_expected(const std::string& expected) const {
    if (needs_expected(scorer_)) score("", expected, Flaw::Empty);
}

std::optional<double> ReplyScorer::score(const std::string& answer, const std::string& expected,
                                         Flaw flaw) const {
    if (schema_) return schema_->score(answer);
    const bool every = scorer_.type == "assertions";
    if (!every && !scorer_.any_expected) return match(scorer_, answer, expected);
    std::vector<double> scores;
    for (const std::string& item : list_items(expected)) {
        const Score one = every ? match_assertion(item, answer, flaw) : match(scorer_, answer, item);
        if (!one) return std::nullopt;
        scores.push_back(*one);
    }
    return every ? std::ranges::min(scores) : std::ranges::max(scores);
}

std::optional<double> ReplyScorer::operator()(std::string_view text, const Case& each,
                                              std::string_view finish_reason) const {
    const std::optional<std::string> answer = extract_(text);
    if (!answer) return 0;
    const Flaw flaw = flaw_of(*answer, finish_reason);
    if (fails_unseen(scorer_, flaw)) return 0;
    return negate_if(scorer_.negated, score(*answer, each.expected.value_or(""), flaw));
}

}  // namespace isoprobe
