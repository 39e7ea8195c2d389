#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/analysis/causes/attributes.h"
#include "engine/analysis/causes/causes.h"
#include "engine/analysis/causes/experiments.h"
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
        std::optional<Cause> cause = find_cause();
        if (!cause) return std::nullopt;
        if (cause->detail.cases.empty()) cause->detail.cases = pair_.cases;
        if (!pair_.is_deterministic) cause->detail.p = pair_.p;
        cause->detail.attributes = unequal_attributes();
        cause->detail.fork = find_fork(cause->detail.cases);
        return cause;
    }

private:
    std::optional<Cause> find_cause() const {
        if (auto cause = by_model()) return cause;
        if (auto cause = by_prompt_length()) return cause;
        if (auto cause = by_parameters(); cause && !has_cause(CauseKind::Sampling)) return cause;
        for (const CauseKind kind :
             {CauseKind::ResponseCache, CauseKind::ModelVersion, CauseKind::PromptTemplate,
              CauseKind::HiddenRouting, CauseKind::Sampling, CauseKind::PromptCache, CauseKind::Rng}) {
            if (has_cause(kind)) return std::nullopt;
        }
        const bool same_model = !reported(subject_, "model").empty() && !reported(baseline_, "model").empty();
        // Where load moves a route's replies, only those that it gave alone speak of its backend.
        const bool loaded = has_cause(CauseKind::BatchLoad);
        const std::vector<int> alone = cases_differing_alone(replies_, subject(), baseline());
        if (loaded && alone.empty()) return std::nullopt;
        if (same_model && pair_.is_deterministic && !loaded) return by_backend(how_it_differs());
        if (same_model && !alone.empty()) {
            Cause cause =
                by_backend(fmt::format("Asked alone, {} and {} each repeat themselves, yet differ on {}",
                                       name(subject_), name(baseline_), counted(std::ssize(alone), "case")));
            cause.detail.cases = alone;
            return cause;
        }
        return Cause{CauseKind::NotObservable,
                     {},
                     fmt::format("{}. Nothing recorded says why.{}", how_it_differs(), other_attributes()),
                     "Keep to one of these routes, or give each a budget of its own."};
    }

    /// The commonest reply of each, on the first of the cases where these are not the same.
    std::optional<Fork> find_fork(const std::vector<int>& cases) const {
        for (const int index : cases) {
            const auto commonest = [&](int route) {
                const std::vector<Tally> forms = tally(replies_.forms(route, index));
                return forms.empty() ? Replies::missing : std::ranges::max(forms, {}, &Tally::count).form;
            };
            const int theirs = commonest(baseline());
            const int ours = commonest(subject());
            if (ours == theirs || std::min(ours, theirs) == Replies::missing) continue;
            return Fork{index,
                        {name(baseline_), name(subject_)},
                        {replies_.variant_on(baseline(), index, theirs),
                         replies_.variant_on(subject(), index, ours)}};
        }
        return std::nullopt;
    }

    const Route& spec(const RouteResult& route) const { return replies_.suite().routes[route.route]; }
    const std::string& name(const RouteResult& route) const { return spec(route).name; }

    static std::string reported(const RouteResult& route, const std::string& attribute) {
        std::vector<std::string> values;
        for (const auto* recorded : {&route.served, &route.attributes}) {
            if (!values.empty() || !recorded->contains(attribute)) continue;
            for (const auto& [value, count] : recorded->at(attribute)) values.push_back(in_quotes(value, 80));
        }
        return printable(join(values, " or "), 240);
    }

    /// Empty unless both report the attribute, with other values.
    std::string contrast(const std::string& attribute) const {
        const std::string ours = reported(subject_, attribute);
        const std::string theirs = reported(baseline_, attribute);
        if (ours.empty() || theirs.empty() || ours == theirs) return "";
        return fmt::format("The {} {} is {} against {}",
                           subject_.served.contains(attribute) ? "reported" : "column",
                           printable(attribute, 40), ours, theirs);
    }

    /// All that was recorded of both with other values. This pair of routes cannot tell them apart.
    std::vector<std::string> unequal_attributes() const {
        std::vector<std::string> attributes;
        for (const auto& [attribute, values] : subject_.served) {
            if (!contrast(attribute).empty()) attributes.push_back(attribute);
        }
        for (const auto& [column, values] : subject_.attributes) {
            const auto theirs = baseline_.attributes.find(column);
            if (values.size() == 1 && theirs != baseline_.attributes.end() && theirs->second.size() == 1 &&
                !contrast(column).empty() && !is_named_as_result(column) && !values.contains(name(subject_)))
                attributes.push_back(column);
        }
        return attributes;
    }

    std::string other_attributes() const {
        std::string text;
        for (const std::string& attribute : unequal_attributes()) {
            if (attribute != "model") text += " " + contrast(attribute) + ".";
        }
        return text;
    }

    std::string how_it_differs() const {
        if (pair_.is_deterministic) {
            return fmt::format("{} and {} each repeat themselves, yet differ on {} of {} cases",
                               name(subject_), name(baseline_), pair_.cases.size(), replies_.cases());
        }
        return fmt::format("{} and {} differ beyond their own noise (p = {:.2g})", name(subject_),
                           name(baseline_), pair_.p.value_or(1));
    }

    bool has_cause(CauseKind kind) const {
        return std::ranges::any_of(result_.causes, [&](const Cause& cause) {
            return cause.kind == kind && std::ranges::count(cause.routes, subject()) +
                                                 std::ranges::count(cause.routes, baseline()) >
                                             0;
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

    Cause by_backend(const std::string& difference) const {
        const bool sampled = replies_.run().design.knows_requests() &&
                             replies_.eval().sampling_for(spec(subject_)).number("temperature") != 0;
        const std::string attributes = other_attributes();
        return {
            CauseKind::Backend,
            {},
            fmt::format(
                "{}. They report the same model.{}{}", difference,
                attributes.empty() ? " Nothing reported names the backend; a state that the server keeps "
                                     "would look the same."
                                   : attributes,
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

/// The route, with those that it agrees with on every reply.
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
        if (pair.is_deterministic) add(explain_by_format(replies, {pair.first, pair.second}));
    }
    return causes;
}

}  // namespace isoprobe
