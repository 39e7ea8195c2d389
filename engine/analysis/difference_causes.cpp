#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/analysis/causes.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// Why `subject` differs from `baseline`.
class Contrast {
public:
    Contrast(const Replies& replies, const EvalResult& result, const RoutePair& pair, int baseline)
        : replies_(replies),
          result_(result),
          pair_(pair),
          subject_(result.of_route(pair.first == baseline ? pair.second : pair.first)),
          baseline_(result.of_route(baseline)) {}

    int subject() const { return subject_.route; }
    int baseline() const { return baseline_.route; }

    /// Nothing where the cause of one route's own variation already accounts for it. `routes` is left empty.
    std::optional<Cause> explain() const {
        if (auto cause = by_model()) return cause;
        if (auto cause = by_prompt_length()) return cause;
        if (has_cause(CauseKind::Sampling) || has_cause(CauseKind::HiddenRouting) ||
            has_cause(CauseKind::ModelVersion))
            return std::nullopt;
        if (auto cause = by_parameters()) return cause;
        if (pair_.outright && !reported(subject_, "model").empty() && !reported(baseline_, "model").empty())
            return by_backend();
        return Cause{CauseKind::NotObservable,
                     {},
                     fmt::format("{}, for no recorded reason.{}", how_it_differs(), other_attributes()),
                     "Keep to one of these routes, or give each a budget of its own."};
    }

private:
    const Route& spec(const RouteResult& route) const { return replies_.suite().routes[route.route]; }
    const std::string& name(const RouteResult& route) const { return spec(route).name; }

    static std::string reported(const RouteResult& route, const std::string& attribute) {
        std::vector<std::string> values;
        if (route.served.contains(attribute)) {
            for (const auto& [value, count] : route.served.at(attribute))
                values.push_back(in_quotes(value, 80));
        }
        return printable(join(values, " or "), 240);
    }

    /// Empty unless both report the attribute, with other values.
    std::string contrast(const std::string& attribute) const {
        const std::string ours = reported(subject_, attribute);
        const std::string theirs = reported(baseline_, attribute);
        if (ours.empty() || theirs.empty() || ours == theirs) return "";
        return fmt::format("The reported {} is {} against {}", attribute, ours, theirs);
    }

    std::string other_attributes() const {
        std::string text;
        for (const char* attribute : {"fingerprint", "upstream", "region"}) {
            if (const std::string found = contrast(attribute); !found.empty()) text += " " + found + ".";
        }
        return text;
    }

    std::string how_it_differs() const {
        if (pair_.outright) {
            return fmt::format("{} and {} each repeat themselves, yet differ on {} of {} cases",
                               name(subject_), name(baseline_), pair_.cases.size(), replies_.cases());
        }
        return fmt::format("{} and {} differ beyond their own noise (p = {:.2g})", name(subject_),
                           name(baseline_), pair_.p.value_or(1));
    }

    bool has_cause(CauseKind kind) const {
        return std::ranges::any_of(result_.causes, [&](const Cause& cause) {
            return cause.kind == kind && (cause.routes[0] == subject() || cause.routes[0] == baseline());
        });
    }

    std::optional<Cause> by_model() const {
        std::string found = contrast("model");
        const bool unreported = reported(subject_, "model").empty() || reported(baseline_, "model").empty();
        if (unreported && spec(subject_).model != spec(baseline_).model) {
            found = fmt::format("They were asked for the models {} and {}", in_quotes(spec(subject_).model),
                                in_quotes(spec(baseline_).model));
        }
        if (found.empty()) return std::nullopt;
        return Cause{CauseKind::ModelVersion,
                     {},
                     fmt::format("{}. {}.{}", how_it_differs(), found, other_attributes()),
                     "Pin one dated snapshot on every route, or give each model a gate of its own. If both "
                     "names mean the same weights, look to the backend."};
    }

    std::optional<Cause> by_prompt_length() const {
        std::string example;
        int unequal = 0;
        for (int index = 0; index < replies_.cases(); ++index) {
            const auto counts_on = [&](int route) {
                std::set<int> counts;
                for (const Outcome& outcome : replies_.outcomes(route, index)) {
                    if (outcome.prompt_tokens > 0) counts.insert(outcome.prompt_tokens);
                }
                return counts;
            };
            const std::set<int> ours = counts_on(subject());
            const std::set<int> theirs = counts_on(baseline());
            if (ours.empty() || theirs.empty() || std::ranges::find_first_of(ours, theirs) != ours.end())
                continue;
            ++unequal;
            // It explains nothing unless it holds where the outputs differ.
            if (example.empty() && std::ranges::count(pair_.cases, index) > 0) {
                example = fmt::format("{} against {} for case {}", *ours.begin(), *theirs.begin(),
                                      printable(replies_.eval().cases[index].name, 40));
            }
        }
        if (example.empty()) return std::nullopt;
        return Cause{
            CauseKind::PromptTemplate,
            {},
            fmt::format("{}. On {} the same request counts as another number of prompt tokens: {}.{}",
                        how_it_differs(), counted(unequal, "case"), example, other_attributes()),
            "Give both the same chat template and tokenizer, and check for a system text that a gateway "
            "adds."};
    }

    std::optional<Cause> by_parameters() const {
        const Sampling ours = replies_.eval().sampling_for(spec(subject_));
        const Sampling theirs = replies_.eval().sampling_for(spec(baseline_));
        const bool greedy = ours.number("temperature") == 0 && theirs.number("temperature") == 0;
        std::vector<std::string> unequal;
        for (const auto& [parameter, value] : ours.with(theirs).values) {
            const bool idle =
                parameter == "logprobs" ||
                (greedy && (parameter == "seed" || parameter == "top_p" || parameter == "top_k"));
            if (!idle && header(ours.values, parameter) != header(theirs.values, parameter))
                unequal.push_back(parameter);
        }
        if (unequal.empty()) return std::nullopt;
        return Cause{CauseKind::RequestParameters,
                     {},
                     fmt::format("{}. The suite sends them different {}.{}", how_it_differs(),
                                 list_in_words(unequal), other_attributes()),
                     "Send both the same parameters before comparing them."};
    }

    Cause by_backend() const {
        const bool sampled = !replies_.run().imported &&
                             replies_.eval().sampling_for(spec(subject_)).number("temperature") != 0;
        const std::string attributes = other_attributes();
        return {
            CauseKind::Backend,
            {},
            fmt::format(
                "{}. They report the same model.{}{}", how_it_differs(),
                attributes.empty() ? " Nothing reported names the backend." : attributes,
                sampled ? " Decoding may not be greedy, so their random generators could be the difference."
                        : ""),
            "Serve both with the same precision, hardware and engine build, or keep to one of them."};
    }

    const Replies& replies_;
    const EvalResult& result_;
    const RoutePair& pair_;
    const RouteResult& subject_;
    const RouteResult& baseline_;
};

/// The route, with those that it agrees with outright.
std::vector<int> group_of(const EvalResult& result, int route) {
    for (const std::vector<int>& group : result.compatible) {
        if (std::ranges::count(group, route) > 0) return group;
    }
    return {route};
}

/// Higher for a route that is more like the rest, and so the better baseline.
std::pair<bool, std::size_t> standing(const EvalResult& result, int route) {
    return {std::ranges::count(result.outliers, route) == 0, group_of(result, route).size()};
}

}  // namespace

std::vector<Cause> explain_differences(const Replies& replies, const EvalResult& result) {
    std::vector<RoutePair> pairs = result.pairs;
    std::erase_if(pairs, [](const RoutePair& pair) { return pair.finding != RoutePair::Finding::Differs; });
    std::ranges::stable_sort(pairs, std::greater{}, [&](const RoutePair& pair) {
        return std::max(standing(result, pair.first), standing(result, pair.second));
    });

    std::vector<Cause> causes;
    std::set<int> explained;
    for (const RoutePair& pair : pairs) {
        if (explained.contains(pair.first) || explained.contains(pair.second)) continue;
        const Contrast contrast(
            replies, result, pair,
            standing(result, pair.second) > standing(result, pair.first) ? pair.second : pair.first);
        std::vector<int> routes = group_of(result, contrast.subject());
        explained.insert(routes.begin(), routes.end());
        // With no majority on either side, neither is the one that is wrong.
        if (standing(result, contrast.subject()) == standing(result, contrast.baseline())) {
            std::ranges::copy(group_of(result, contrast.baseline()), std::back_inserter(routes));
            std::ranges::sort(routes);
        }
        const auto add = [&](std::optional<Cause> cause) {
            if (cause) causes.emplace_back(std::move(*cause)).routes = routes;
        };
        add(contrast.explain());
        if (pair.outright) add(explain_by_format(replies, {pair.first, pair.second}));
    }
    return causes;
}

}  // namespace isoprobe
