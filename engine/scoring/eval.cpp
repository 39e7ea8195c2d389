#include "engine/scoring/eval.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/base/digest.h"
#include "engine/base/text.h"
#include "engine/providers/secret_names.h"

namespace isoprobe {
namespace {

constexpr std::array level_names{"bytes", "json", "answer", "actions", "meaning"};

std::string digest_of_settings(const std::string& settings) {
    return sha256_hex(settings).substr(0, 12);
}

}  // namespace

std::string name_of(Level level) {
    return level_names.at(static_cast<std::size_t>(level));
}

std::optional<Level> level_named(std::string_view name) {
    const auto* const found = std::ranges::find(level_names, name);
    return found == level_names.end() ? std::nullopt
                                      : std::optional(static_cast<Level>(found - level_names.begin()));
}

std::string name_of(RateKind kind) {
    return kind == RateKind::PassRate ? "pass_rate" : "agreement";
}

std::string MeaningJudge::identity() const {
    return fmt::format("{}|{}|{}", model, judge.empty() ? "" : "judge " + judge[0].model,
                       join(command_without_secrets(command), " "));
}

bool Eval::uses_meaning() const {
    return level == Level::Meaning || std::ranges::any_of(fields, &FieldRule::by_meaning);
}

void Eval::compare_as(const Eval& other) {
    level = other.level;
    fields = other.fields;
    meaning = other.meaning;
}

std::string comparison_digest(const Eval& eval) {
    std::string settings =
        name_of(eval.level) + "\n" + (eval.exact_level() == Level::Answer ? eval.extract : "");
    if (eval.app && eval.level == Level::Bytes) settings += "\nof every turn";
    for (const FieldRule& rule : eval.fields)
        settings += fmt::format("\n{} {} {} {:a} {:a}", rule.path, rule.ignored, rule.by_meaning,
                                rule.tolerance, rule.relative_tolerance);
    return digest_of_settings(eval.uses_meaning() ? settings + "\n" + eval.meaning.identity() : settings);
}

std::string scoring_digest(const Eval& eval) {
    const Scorer& scorer = eval.scorer;
    if (scorer.type == "recorded") return "";
    const std::string judge =
        scorer.judge.empty() ? "" : fmt::format("\n{} {}", scorer.judge[0].model, scorer.repeats);
    return digest_of_settings(fmt::format("{} {} {} {:a} {:a} {:a}\n{}", scorer.type, scorer.negated,
                                          scorer.ignore_case, scorer.tolerance, scorer.relative_tolerance,
                                          eval.threshold,
                                          join({scorer.value.value_or(""), scorer.field, scorer.schema,
                                                join(command_without_secrets(scorer.command)), scorer.rubric,
                                                eval.extract, eval.extract_expected},
                                               "\n")) +
                              judge + (scorer.any_expected ? "\nany" : ""));
}

Scorer as_stored(Scorer scorer) {
    scorer.command = command_without_secrets(scorer.command);
    for (Route& judge : scorer.judge) judge = without_secrets(judge);
    return scorer;
}

bool scores_alike(const Eval& a, const Eval& b) {
    return as_stored(a.scorer) == as_stored(b.scorer) && a.extract == b.extract &&
           a.extract_expected == b.extract_expected && a.threshold == b.threshold;
}

std::optional<double> gate_for(const Gates& gates, const std::string& route) {
    auto found = gates.find(route);
    if (found == gates.end()) found = gates.find("default");
    return found == gates.end() ? std::nullopt : std::optional(found->second);
}

bool Eval::has_budget_for(const std::string& route) const {
    return gate_for(pass_rates, route) || gate_for(agreement_gates, route) || !baseline_file.empty();
}

}  // namespace isoprobe
