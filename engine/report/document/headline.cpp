#include "engine/report/document/headline.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/analysis/audit/audit_gate.h"
#include "engine/analysis/causes/backends.h"
#include "engine/base/text.h"
#include "engine/report/document/audit_report.h"
#include "engine/report/document/sequential_report.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

std::string first_sentence(const std::string& text) {
    const std::size_t end = text.find(". ");
    return end == std::string::npos ? text + (text.empty() || text.ends_with('.') ? "" : ".")
                                    : text.substr(0, end + 1);
}

std::string as_clause(std::string sentence) {
    if (!sentence.empty()) sentence.replace(0, 1, lower_case(sentence.substr(0, 1)));
    return sentence;
}

std::string fall_in_words(Metric before, Metric now) {
    return "fell from " + round_percent(before, now) + " to " + round_percent(now, before);
}

/// The JSON field that fell the most, if it accounts for most of the route's fall.
const FieldResult* fallen_field(const RankedRoute& ranked) {
    if (ranked.kind != RateKind::Agreement || ranked.route->fields.empty()) return nullptr;
    const FieldResult& field = ranked.route->fields[0];
    const double fall = field.baseline.value_or(0) - field.agreement.value_or(1);
    return fall >= std::max(0.02, ranked.shortfall / 2) ? &field : nullptr;
}

std::string failure_in_words(const RankedRoute& ranked) {
    const RouteResult& route = *ranked.route;
    const Rate& rate = route.rate(ranked.kind);
    const bool of_passes = ranked.kind == RateKind::PassRate;
    if (const FieldResult* field = fallen_field(ranked); field != nullptr && route.broke_baseline())
        return fall_in_words(field->baseline, field->agreement) + " agreement on the field " +
               printable(field->path, 60) + ".";
    if (ranked.before)
        return fall_in_words(ranked.before, ranked.now) +
               (of_passes ? " correct." : " agreement with its old answers.");
    if (ranked.shortfall > 0) {
        const bool is_one_field = !of_passes && !route.fields.empty() &&
                                  2 * (1 - route.fields[0].agreement.value_or(1)) > 1 - *rate.mean;
        return fmt::format(
            "{} {}{}, under its gate of {}{}.", of_passes ? "passes" : "is at",
            round_percent(rate.mean, rate.gate), of_passes ? "" : " agreement",
            round_percent(rate.gate, rate.mean),
            is_one_field ? ", mostly for the field " + printable(route.fields[0].path, 60) : "");
    }
    return ranked.check == nullptr || ranked.check->name == check_name::baseline
               ? "regressed against the baseline."
               : first_sentence(printable(ranked.check->reason, 200));
}

std::string divergence_in_words(const EvalResult& result, const RouteResult& route) {
    const std::string unusual =
        round_percent(route.attribution.unusual) + " of its replies are not the usual one";
    const bool is_large = route.attribution.unusual >= 0.005;
    if (std::ranges::count(result.outliers, route.route) > 0 && route.stability == Stability::Varying &&
        is_large)
        return "differs from the other routes: " + unusual;
    if (route.stability == Stability::Varying)
        return fmt::format("varies between repeats on {} of {}", route.varying_cases,
                           counted(std::ssize(result.cases), "case"));
    if (std::ranges::count(result.divergent, route.route) == 0) return "repeated its replies in this run";
    if (result.may_differ_by_chance(route.route))
        return "gave other replies than other routes, on too few rollouts to rule out chance";
    return "repeats itself, but differs from other routes" +
           (is_large ? " in " + round_percent(route.attribution.unusual) + " of its replies" : "");
}

std::string backend_sentence(const RankedRoute& ranked, const BackendResult& backend) {
    const std::string noun =
        backend.attribute == "model" || backend.attribute == "upstream" || backend.attribute == "region"
            ? backend.attribute
            : "backend";
    const bool of_passes = ranked.kind == RateKind::PassRate && ranked.trouble == Trouble::Failed;
    const std::vector<const BackendResult*> bad = backends_as_bad_as(*ranked.route, backend);
    std::vector<std::string> names;
    double replies = 0, hits = 0;
    for (const BackendResult* each : bad) {
        names.push_back(printable(each->value, 50));
        replies += each->replies;
        hits += each->replies * (of_passes ? each->pass_rate : each->agreement).value_or(0);
    }
    const bool are_new = std::ranges::all_of(bad, &BackendResult::is_new), is_one = bad.size() == 1;
    const std::string subject = is_one ? (are_new ? "A new " : "One ") + noun
                                       : fmt::format("{} {}{}s", bad.size(), are_new ? "new " : "", noun);
    return fmt::format("{}, {}, {} {} of its traffic, and {} {}.", subject,
                       printable(list_in_words(names), 100), is_one ? "serves" : "serve",
                       round_percent(replies / ranked.route->ok), is_one ? "is" : "are",
                       of_passes ? round_percent(hits / replies) + " correct"
                                 : "at " + round_percent(hits / replies) + " agreement");
}

/// Where a check broke, a route that merely differs is no news. It may even be the one that is right.
bool matters_beside(const RankedRoute& route, const RankedRoute& worst) {
    return route.trouble > (worst.trouble > Trouble::Differs ? Trouble::Differs : Trouble::None);
}

std::string others_sentence(const Suite& suite, const std::vector<RankedRoute>& ranked) {
    std::map<Trouble, std::vector<int>, std::greater<>> others;
    for (const RankedRoute& each : std::span(ranked).subspan(1)) {
        if (matters_beside(each, ranked[0])) others[each.trouble].push_back(each.route->route);
    }
    std::vector<std::string> sentences;
    for (const auto& [trouble, routes] : others) {
        const bool is_one = routes.size() == 1;
        const std::array<std::string, 5> verbs{
            "", is_one ? "varies or differs" : "vary or differ", "could not be checked",
            is_one ? "fails the determinism check" : "fail the determinism check", "got worse"};
        const char* also = trouble == Trouble::Unchecked ? " either." : " too.";
        const bool broke_a_check = trouble == Trouble::Failed && std::ranges::all_of(routes, [&](int route) {
                                       return std::ranges::any_of(ranked, [&](const RankedRoute& each) {
                                           return each.route->route == route && each.check != nullptr;
                                       });
                                   });
        sentences.push_back(routes_in_words(suite, routes) + " " +
                            (broke_a_check ? "failed" : verbs.at(static_cast<std::size_t>(trouble))) +
                            (trouble != ranked[0].trouble ? "." : also));
    }
    sentences.push_back(healthy_sentence(suite, ranked));
    const std::string all(trim(join(sentences, " ")));
    return suite.evals.size() > 1 && !all.empty() ? "In this eval, " + all : all;
}

Headline headline_without_trouble(const Suite& suite, const EvalResult& result, const RankedRoute& lowest) {
    if (result.gate.verdict > Verdict::Pass)
        return {first_sentence(result.gate.reasons.at(0))};  // of a route that was not asked
    const Rate& rate = lowest.route->rate(lowest.kind);
    if (result.gate.verdict == Verdict::None)
        return {
            (lowest.route->held_baseline() ? "No regression was found. " : "") +
                agreement_sentence(suite, result),
            "",
            result.experiments.empty() ? "Set a budget with `isoprobe calibrate RUN --write SUITE`." : ""};
    if (lowest.kind == RateKind::Agreement && !rate.gate && lowest.route->held_baseline())
        return {"Every check held. No change from the baseline was found."};
    if (!rate.mean || std::ranges::none_of(result.gate.checks, is_of_budget))
        return {"Every check held. " + agreement_sentence(suite, result)};
    const std::string name = printable(suite.routes[lowest.route->route].name, 60);
    return {fmt::format("Every check held. {} {} {}{}{}.",
                        result.routes.size() > 1 ? "The lowest route, " + name + "," : name,
                        lowest.kind == RateKind::PassRate ? "passes" : "is at",
                        round_percent(rate.mean, rate.gate),
                        lowest.kind == RateKind::PassRate ? "" : " agreement",
                        rate.gate ? ", and its gate is " + round_percent(rate.gate, rate.mean) : "")};
}

}  // namespace

std::string round_percent(Metric share, Metric unlike) {
    if (!share) return percent(share);
    const double points =
        std::nearbyint(std::round(1e8 * *share) / 1e6);  // halves go to even, so two shares still sum to 100
    const auto is_mistaken_for = [&](double other) {
        return *share != other && points == std::nearbyint(100 * other);
    };
    if (unlike && *unlike != *share && percent(unlike) == percent(share))
        return fmt::format("{:.5g}%", 100 * *share);
    const bool is_whole = std::abs(100 * *share - points) < 1e-9;
    return !is_whole && (is_mistaken_for(0) || is_mistaken_for(1) || is_mistaken_for(unlike.value_or(0)))
               ? percent(share)
               : fmt::format("{:.0f}%", points);
}

std::string trouble_sentence(const Suite& suite, const EvalResult& result, const RankedRoute& ranked) {
    const std::string name = printable(suite.routes[ranked.route->route].name, 60) + " ";
    switch (ranked.trouble) {
        case Trouble::Failed: return name + failure_in_words(ranked);
        case Trouble::Divergent:
            return name + divergence_in_words(result, *ranked.route) + ", and determinism is required.";
        case Trouble::Unchecked: return name + first_sentence(printable(ranked.check->reason, 200));
        case Trouble::Differs:
            return name +
                   (differs_in_audit(suite, result, ranked.route->route)
                        ? "differs from the reference of an audit"
                        : divergence_in_words(result, *ranked.route)) +
                   ".";
        case Trouble::None: break;
    }
    return "";
}

std::string cause_sentence(const Suite& suite, const RankedRoute& ranked) {
    if (ranked.cause == nullptr) {
        if (ranked.trouble == Trouble::Unchecked)
            return ranked.route->stopped.empty()
                       ? ""
                       : "It was stopped: " + first_sentence(printable(ranked.route->stopped, 120));
        if (ranked.always_wrong == 0) return "The cause is not known.";
        return "It gets " + counted(ranked.always_wrong, "case") + " wrong every time" +
               (ranked.better == nullptr ? "."
                                         : ", and " + printable(suite.routes[ranked.better->route].name, 60) +
                                               " gets most of them right.");
    }
    const Cause& cause = *ranked.cause;
    if (const BackendResult* backend = blamed_backend(*ranked.route, cause))
        return backend_sentence(ranked, *backend);
    // A clock in a prompt may be harmless, and only hide what the model does.
    if (cause.kind == CauseKind::AppInput && cause.detail.fork && cause.detail.fork->of == Fork::Of::Requests)
        return "The app itself sends different requests, so it is not known whether the model varies too.";
    const bool is_specific = !cause.sole_difference.empty() && cause.kind != CauseKind::PromptTemplate &&
                             cause.kind != CauseKind::CutPrompt;
    return (cause.shown ? "An experiment showed the cause: " : "Likely cause: ") +
           as_clause(is_specific ? printable(cause.sole_difference, 140) : cause_title(cause.kind)) + ".";
}

std::string next_step_for(const EvalResult& result, const RankedRoute& ranked) {
    if (ranked.cause != nullptr) return first_sentence(ranked.cause->remedy);
    if (is_gated_by_audit(result))
        return ranked.trouble == Trouble::Failed
                   ? "Ask its provider what it serves, or name other models with --rival."
                   : "";
    const RouteResult& route = *ranked.route;
    if (ranked.trouble == Trouble::Unchecked)
        return route.errors > 0 || !route.stopped.empty()
                   ? "Fix what its error names, check that with `isoprobe doctor`, and resume the run."
                   : "";
    if (ranked.better != nullptr)
        return "Compare its model and settings with those of the route that gets them right.";
    const Cause* unexplained = unexplained_on(result, route.route);
    return unexplained == nullptr ||
                   (ranked.always_wrong > 0 && route.attribution.unusual < ranked.shortfall / 10)
               ? "Read the cases that it gets wrong, or that changed."
               : first_sentence(unexplained->remedy);
}

std::string healthy_sentence(const Suite& suite, const std::vector<RankedRoute>& routes) {
    std::vector<int> held, repeating, unchanged;
    for (const RankedRoute& each : routes) {
        if (matters_beside(each, routes[0])) continue;
        if (each.route->verdict == Verdict::Pass) {
            held.push_back(each.route->route);
        } else if (each.held_its_checks) {
            repeating.push_back(each.route->route);
        } else if (each.route->held_baseline()) {
            unchanged.push_back(each.route->route);
        }
    }
    std::ranges::sort(held);
    if (!held.empty())
        return routes_in_words(suite, held) +
               (held.size() == 1 ? " is within its budget." : " are within their budget.");
    if (!repeating.empty()) return routes_in_words(suite, repeating) + " gave the same reply every time.";
    return unchanged.empty() ? "" : "No regression was found on " + routes_in_words(suite, unchanged) + ".";
}

Headline headline_of(const Suite& suite, const EvalResult& result) {
    if (result.sequential) return sequential_headline(suite, result);
    const std::vector<RankedRoute> ranked = rank_routes(suite, result);
    if (ranked.empty()) return {"No route was asked."};
    const RankedRoute& worst = ranked[0];
    if (is_gated_by_audit(result)) return {audit_finding(*result.audit), "", next_step_for(result, worst)};
    if (worst.trouble == Trouble::None ||
        (worst.trouble == Trouble::Differs && result.gate.verdict > Verdict::Pass))
        return headline_without_trouble(suite, result, worst);
    std::string lead = result.gate.verdict == Verdict::Pass ? "Every check held, but " : "";
    if (result.is_pilot && worst.before)
        lead = "On the " + counted(std::ssize(result.cases), "case") + " that were picked, ";
    // An import's route has no protocol, and cannot be asked again.
    const bool lacks_records = worst.trouble == Trouble::Unchecked && worst.route->errors > 0 &&
                               suite.routes[worst.route->route].api.empty();
    return {
        std::string(trim(lead + trouble_sentence(suite, result, worst) + " " + cause_sentence(suite, worst))),
        others_sentence(suite, ranked),
        lacks_records ? "If the failed records do not matter here, leave them out with --where."
                      : next_step_for(result, worst)};
}

}  // namespace isoprobe
