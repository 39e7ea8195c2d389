#include "engine/workflows/redacted_suite.h"

#include "engine/base/json.h"
#include "engine/store/placeholder.h"

namespace isoprobe {
namespace {

std::string hidden(const std::string& text) {
    return text.empty() ? "" : placeholder_for(short_hash(text));
}

Sampling kept_of(const Sampling& sampling) {
    Sampling kept;
    for (const auto& [name, value] : sampling.values) {
        const Json parsed = Json::parse(value);
        kept.values[name] = parsed.is_structured() || parsed.is_string() ? dump(Json(hidden(value))) : value;
    }
    return kept;
}

Route kept_of(const Route& route) {
    return {.name = route.name,
            .region = route.region,
            .api = route.api,
            .url = route.url,
            .model = route.model,
            .concurrency = route.concurrency,
            .timeout_seconds = route.timeout_seconds,
            .fallback = route.fallback,
            .share = route.share,
            .sampling = kept_of(route.sampling),
            .local = route.local,
            .stream = route.stream,
            .body = route.body.empty() ? "" : dump(Json{{"body", hidden(route.body)}}),
            .price = route.price,
            .launch = route.launch ? std::optional(Launch()) : std::nullopt};
}

Scorer kept_of(const Scorer& scorer) {
    return {.type = scorer.type,
            .negated = scorer.negated,
            .ignore_case = scorer.ignore_case,
            .any_expected = scorer.any_expected,
            .value = scorer.value ? std::optional(hidden(*scorer.value)) : std::nullopt,
            .field = hidden(scorer.field),
            .tolerance = scorer.tolerance,
            .relative_tolerance = scorer.relative_tolerance,
            .schema = hidden(scorer.schema),
            .rubric = hidden(scorer.rubric),
            .repeats = scorer.repeats};
}

Eval kept_of(const Eval& eval) {
    Eval kept{.name = eval.name,
              .sampling = kept_of(eval.sampling),
              .level = eval.level,
              .extract = hidden(eval.extract),
              .extract_expected = hidden(eval.extract_expected),
              .scorer = kept_of(eval.scorer),
              .rollouts = eval.rollouts,
              .threshold = eval.threshold,
              .pass_rates = eval.pass_rates,
              .case_floor = eval.case_floor,
              .pass_hat_k = eval.pass_hat_k,
              .pass_hat_gate = eval.pass_hat_gate,
              .cases_left_out = eval.cases_left_out,
              .agreement_gates = eval.agreement_gates,
              .fields = eval.fields,
              .baseline_file = hidden(eval.baseline_file)};
    if (eval.app) kept.app = App{{}, eval.app->max_turns, eval.app->timeout_seconds};
    for (FieldRule& rule : kept.fields) rule.path = hidden(rule.path);
    for (const Message& message : eval.prompt) kept.prompt.push_back({message.role, hidden(message.content)});
    return kept;
}

}  // namespace

Suite redacted_suite(const Suite& suite) {
    Suite kept{.function = suite.function,
               .version = suite.version,
               .determinism = suite.determinism,
               .evals_left_out = suite.evals_left_out};
    for (const Route& route : suite.routes) kept.routes.push_back(kept_of(route));
    for (const Eval& eval : suite.evals) kept.evals.push_back(kept_of(eval));
    return kept;
}

bool has_text_parameters(const Suite& suite) {
    const auto has_text = [](const auto& owner) { return kept_of(owner.sampling) != owner.sampling; };
    return std::ranges::any_of(suite.evals, has_text) ||
           std::ranges::any_of(suite.routes,
                               [&](const Route& route) { return has_text(route) || !route.body.empty(); });
}

}  // namespace isoprobe
