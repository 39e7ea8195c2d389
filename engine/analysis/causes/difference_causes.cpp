// Why routes differ from each other.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/analysis/causes/causes.h"
#include "engine/analysis/causes/experiments.h"
#include "engine/analysis/causes/route_facts.h"
#include "engine/analysis/causes/steady_part.h"
#include "engine/analysis/episodes/episode_summary.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// The route, with those that it agrees with on every reply.
std::vector<int> group_of(const EvalResult& result, int route) {
    for (const std::vector<int>& group : result.compatible) {
        if (std::ranges::count(group, route) > 0) return group;
    }
    return {route};
}

/// Higher for a route that is more like the rest, or like the baseline, and so the better reference.
std::tuple<bool, bool, bool, std::size_t> standing(const Shares& shares, int route) {
    const EvalResult& result = shares.result();
    const std::optional<DiagnosisDesign>& diagnosis = shares.replies().run().design.experiments;
    return {diagnosis && diagnosis->sizes[route].is_reference, !result.of_route(route).broke_baseline(),
            std::ranges::count(result.outliers, route) == 0, group_of(result, route).size()};
}

/// The replies in which a route steadily differs from another.
SteadyPart steady_against(const Shares& shares, int route, int other) {
    const bool varies_in_format =
        shares.cause_on(route, {CauseKind::FormatOnly}) || shares.cause_on(other, {CauseKind::FormatOnly});
    return {shares, route, [&](int index, int form) {
                const int theirs = steady_form(shares, other, index);
                if (theirs == Replies::missing || theirs == form) return false;
                // Where a route's format varies, it may by chance be the odd one every time.
                const auto as_json = [&](int whose, int at_level) {
                    const std::span forms = shares.replies().forms(whose, index);
                    return shares.replies().forms(
                        whose, index, Level::ParsedJson)[std::ranges::find(forms, at_level) - forms.begin()];
                };
                return form == Replies::missing || !varies_in_format ||
                       as_json(route, form) != as_json(other, theirs);
            }};
}

/// Why `subject` differs from `reference`.
class Contrast {
public:
    Contrast(Shares& shares, const RoutePair& pair, int reference)
        : shares_(shares),
          replies_(shares.replies()),
          result_(shares.result()),
          pair_(pair),
          subject_(pair.first == reference ? pair.second : pair.first),
          reference_(reference),
          routes_(group_of(result_, subject_)) {
        // With no majority on either side, neither is the one that is wrong.
        if (standing(shares, subject_) == standing(shares, reference_))
            std::ranges::copy(group_of(result_, reference_), std::back_inserter(routes_));
        std::ranges::sort(routes_);
        std::set<int> cases;
        int chance_cases = 0;
        for (const SteadyPart& part :
             {steady_against(shares, subject_, reference_), steady_against(shares, reference_, subject_)}) {
            cases.insert(part.cases.begin(), part.cases.end());
            if (!part.is_beyond_chance()) chance_cases = std::max(chance_cases, int(part.cases.size()));
        }
        steady_cases_.assign(cases.begin(), cases.end());
        is_steady_ = 2L * chance_cases < std::ssize(cases);
        // Where load moves a route's replies, only those that it gave alone speak of its backend.
        if (shown_on_either(CauseKind::BatchLoad) == nullptr) return;
        alone_cases_ = cases_differing_alone(replies_, subject_, reference_);
        is_steady_ = !alone_cases_.empty();
        if (is_steady_) steady_cases_ = alone_cases_;
    }

    int subject() const { return subject_; }

    void explain() {
        if (const std::optional<int> own = cause_of_steady_replies()) return take_steady_replies(*own);
        list_differences();
        if (const std::optional<int> audited = cause_by_audit()) return take_steady_replies(*audited);
        if (std::optional<Cause> cause = find_cause()) add(std::move(*cause));
        if (!pair_.is_deterministic || replies_.eval().app) return;
        if (std::optional<ReplySign> format = find_format_differences(replies_, {pair_.first, pair_.second}))
            shares_.add({CauseKind::FormatOnly, routes_, format->evidence, "", false, format->detail,
                         Cause::Scope::Routes});
    }

private:
    const std::string& name(int route) const { return replies_.suite().routes[route].name; }

    const Experiment* shown_on_either(CauseKind kind) const {
        const Experiment* own = shown_on(result_, subject_, kind);
        return own != nullptr ? own : shown_on(result_, reference_, kind);
    }

    std::optional<int> cause_on_either(std::initializer_list<CauseKind> kinds) const {
        const std::optional<int> own = shares_.cause_on(subject_, kinds);
        return own ? own : shares_.cause_on(reference_, kinds);
    }

    /// A backend that serves most of a route makes that route seem steadily different.
    std::optional<int> split_on_the_steady_cases() const {
        const std::optional<int> split = cause_on_either({CauseKind::HiddenRouting, CauseKind::ModelVersion});
        if (!split || steady_cases_.empty() || shares_.causes()[*split].scope != Cause::Scope::OneRoute)
            return std::nullopt;
        const auto covered = std::ranges::count_if(steady_cases_, [&](int index) {
            return std::ranges::count(shares_.causes()[*split].detail.cases, index) > 0;
        });
        return 10 * covered >= 7 * std::ssize(steady_cases_) ? split : std::nullopt;
    }

    /// An experiment may have shown why a route repeats itself and yet differs.
    std::optional<int> cause_of_steady_replies() {
        if (const std::optional<int> generators = cause_on_either({CauseKind::Rng})) return generators;
        if (!alone_cases_.empty()) return std::nullopt;
        if (const std::optional<int> split = split_on_the_steady_cases()) return split;
        for (const CauseKind kind : {CauseKind::Sampling, CauseKind::BatchLoad}) {
            const Experiment* shown = shown_on_either(kind);
            const bool is_expected =
                shown != nullptr && kind == CauseKind::Sampling &&
                !asks_greedy(sampling_sent(replies_.eval(), replies_.suite().routes[shown->route]));
            if (shown != nullptr && !is_expected &&
                !names_a_lever(
                    differences_between(facts_of(replies_, subject_), facts_of(replies_, reference_), "")))
                return shares_.add({kind, {shown->route}, shown->summary, "", true, shown->detail});
        }
        return std::nullopt;
    }

    /// A setting that differs is the nearer cause, unless it is the very fault that the audit found.
    std::optional<int> cause_by_audit() const {
        std::optional<int> cause = audited_difference(shares_, subject_, reference_);
        if (!cause) cause = audited_difference(shares_, reference_, subject_);
        if (!cause || !names_a_lever(differences_)) return cause;
        return differences_[0].suggests == shares_.causes()[*cause].kind ? cause : std::nullopt;
    }

    static bool names_a_lever(const std::vector<RecordedDifference>& differences) {
        return !differences.empty() && differences[0].suggests != CauseKind::Backend;
    }

    /// A difference is cleared if a route that is like the reference has the subject's value. It comes after
    /// the others if such routes differ in it among themselves.
    void list_differences() {
        const RouteFacts ours = facts_of(replies_, subject_), theirs = facts_of(replies_, reference_);
        differences_ = differences_between(ours, theirs, "against");
        std::erase_if(differences_, [&](const RecordedDifference& each) {
            return each.suggests == CauseKind::PromptTemplate || is_idle_cap(each);
        });
        if (std::optional<RecordedDifference> tokens = difference_in_prompt_tokens()) {
            const auto after_model = std::ranges::find_if(
                differences_, [](const auto& each) { return each.suggests != CauseKind::ModelVersion; });
            differences_.insert(tokens->suggests == CauseKind::CutPrompt ? differences_.begin() : after_model,
                                std::move(*tokens));
        }
        for (const int peer : peers()) {
            const RouteFacts facts = facts_of(replies_, peer);
            const std::vector<RecordedDifference> from_subject = differences_between(ours, facts, ""),
                                                  from_reference = differences_between(theirs, facts, "");
            const auto has = [](const std::vector<RecordedDifference>& list, const RecordedDifference& each) {
                return std::ranges::count(list, each.key, &RecordedDifference::key) > 0;
            };
            std::erase_if(differences_, [&](const RecordedDifference& each) {
                return has(from_reference, each) && !has(from_subject, each);
            });
            std::stable_partition(differences_.begin(), differences_.end(),
                                  [&](const RecordedDifference& each) { return !has(from_reference, each); });
        }
        std::stable_partition(differences_.begin(), differences_.end(), [](const RecordedDifference& each) {
            return each.suggests != CauseKind::Backend;
        });
    }

    /// Some other routes that are like the reference.
    std::vector<int> peers() const {
        std::vector<int> found;
        for (const RoutePair& pair : result_.pairs) {
            const int other = pair.first == reference_ ? pair.second : pair.first;
            if ((pair.first == reference_ || pair.second == reference_) &&
                pair.finding == RoutePair::Finding::NoDifferenceFound && found.size() < 8 &&
                std::ranges::none_of(steady_cases_, [&](int index) {
                    return steady_form(shares_, other, index) == steady_form(shares_, subject_, index);
                }))
                found.push_back(other);
        }
        return found;
    }

    /// A token cap that no reply reached.
    bool is_idle_cap(const RecordedDifference& difference) const {
        const auto may_be_capped = [&](int route) {
            const std::map<std::string, int>& reasons = result_.of_route(route).finish_reasons;
            return reasons.empty() || reasons.contains("length");
        };
        return difference.attribute == "max_tokens" && !may_be_capped(subject_) && !may_be_capped(reference_);
    }

    const std::vector<int>& differing_cases() const {
        return steady_cases_.empty() ? pair_.cases : steady_cases_;
    }

    std::set<int> token_counts(int route, int case_index) const {
        std::set<int> counts;
        for (const Outcome& outcome : replies_.outcomes(route, case_index)) {
            if (is_whole_prompt_count(outcome.prompt_tokens)) counts.insert(outcome.prompt_tokens);
        }
        return counts;
    }

    /// It explains nothing unless it holds where the outputs differ.
    std::optional<RecordedDifference> difference_in_prompt_tokens() const {
        std::vector<int> cases = differing_cases();
        const std::size_t differing = cases.size();
        std::erase_if(cases, [&](int index) {
            const std::set<int> ours = token_counts(subject_, index),
                                theirs = token_counts(reference_, index);
            return ours.empty() || theirs.empty() || std::ranges::find_first_of(ours, theirs) != ours.end();
        });
        if (cases.empty() || 2 * cases.size() < differing) return std::nullopt;
        for (const int route : {subject_, reference_}) {
            const std::optional<PromptLimit>& limit = result_.of_route(route).prompt_limit;
            if (!limit || 10 * std::ranges::count_if(cases, [&](int index) {
                              return std::ranges::count(limit->cases, index) > 0;
                          }) < 7 * std::ssize(cases))
                continue;
            return RecordedDifference{
                "", "prompt-token count", CauseKind::CutPrompt,
                fmt::format("On {}, {} of different lengths all count exactly {} tokens, so they are cut to "
                            "its context window",
                            name(route), counted(std::ssize(limit->cases), "prompt"), limit->tokens)};
        }
        return RecordedDifference{
            "", "prompt-token count", CauseKind::PromptTemplate,
            fmt::format(
                "The same request counts as another number of prompt tokens: {} against {} for case {}",
                *token_counts(subject_, cases[0]).begin(), *token_counts(reference_, cases[0]).begin(),
                printable(replies_.eval().cases[cases[0]].name, 40))};
    }

    std::string how_it_differs() const {
        if (!alone_cases_.empty())
            return fmt::format("Asked alone, {} and {} each repeat themselves, yet differ on {}.",
                               name(subject_), name(reference_), counted(std::ssize(alone_cases_), "case"));
        if (pair_.is_deterministic) {
            return fmt::format("{} and {} each repeat themselves, yet differ on {} of {} cases.",
                               name(subject_), name(reference_), pair_.cases.size(), replies_.cases());
        }
        return fmt::format("{} and {} differ beyond their own noise (p = {:.2g}){}.", name(subject_),
                           name(reference_), pair_.p.value_or(1),
                           !is_steady_ ? ", but not steadily"
                                       : ", and steadily on " + counted(std::ssize(steady_cases_), "case"));
    }

    double excess_noise(int route, int other) const {
        const auto [noise, replies] = shares_.rate_left(other);
        return excess_over(shares_, route, noise, replies);
    }

    /// Replies that one route cuts short, because of how the suite asks it.
    std::optional<int> cut_by_a_setting() const {
        const bool is_setting = !differences_.empty() &&
                                differences_[0].suggests == CauseKind::RequestParameters &&
                                std::ranges::any_of(differences_, [](const RecordedDifference& each) {
                                    return each.attribute == "stream" || each.attribute == "max_tokens" ||
                                           each.attribute == "stop";
                                });
        return is_setting && !is_steady_ ? cause_on_either({CauseKind::CutReply}) : std::nullopt;
    }

    bool has_been_explained() const {
        return std::ranges::any_of(shares_.causes(),
                                   [&](const Cause& cause) {
                                       return cause.kind != CauseKind::FormatOnly &&
                                              cause.kind != CauseKind::Grader &&
                                              (cause.concerns(subject_) || cause.concerns(reference_));
                                   }) ||
               shown_on_either(CauseKind::PromptCache) != nullptr;
    }

    std::optional<Cause> find_cause() {
        Cause cause{.kind = differences_.empty() ? CauseKind::Backend : differences_[0].suggests,
                    .routes = routes_,
                    .evidence = how_it_differs() + differences_in_words(differences_),
                    .scope = Cause::Scope::Routes,
                    .sole_difference = sole_difference(differences_)};
        for (const RecordedDifference& each : differences_) cause.detail.attributes.push_back(each.attribute);
        if (const std::optional<int> cut = cut_by_a_setting()) {
            Cause& known = shares_.causes()[*cut];
            cause.evidence += " On " + name(known.routes[0]) + ", " + known.evidence;
            cause.detail.cases = known.detail.cases;
            cause.detail.fork = known.detail.fork;
            known = std::move(cause);
            take_steady_replies(*cut);
            return std::nullopt;
        }
        const bool samples_otherwise =
            cause.kind == CauseKind::RequestParameters && differences_[0].attribute == "temperature";
        if (!is_steady_ && !names_a_lever(differences_)) return note_on_noisier_route(std::move(cause));
        if (!is_steady_) {
            const bool is_noisier =
                excess_noise(subject_, reference_) + excess_noise(reference_, subject_) > 0;
            return !samples_otherwise && (is_noisier || !has_been_explained()) ? std::optional(cause)
                                                                               : std::nullopt;
        }
        if (cause.kind != CauseKind::Backend) return cause;
        return as_backend(std::move(cause));
    }

    /// That one route varies more may have many reasons, so what else differs is only listed.
    std::nullopt_t note_on_noisier_route(Cause cause) {
        const int noisier = excess_noise(reference_, subject_) > 0 ? reference_ : subject_;
        const Route& spec = replies_.suite().routes[noisier];
        const bool may_sample =
            replies_.run().design.knows_requests() && may_be_sampled(sampling_sent(replies_, noisier), spec);
        if (!has_been_explained() && !may_sample &&
            (!differences_.empty() || result_.of_route(noisier).stability != Stability::Varying))
            shares_.add({CauseKind::NotObservable,
                         {noisier},
                         std::move(cause.evidence),
                         "",
                         false,
                         std::move(cause.detail)});
        return std::nullopt;
    }

    Cause as_backend(Cause cause) const {
        const auto reports_model = [&](int route) {
            return result_.of_route(route).served.contains("model");
        };
        const auto models_of = [&](int route) {
            std::set<std::string> models;
            for (const auto& [model, replies] : result_.of_route(route).served.at("model"))
                models.insert(model);
            return models;
        };
        if (!reports_model(subject_) || !reports_model(reference_)) {
            if (differences_.empty()) cause.kind = CauseKind::NotObservable;
            cause.evidence +=
                " No setting of the request explains it, and they do not both report their model.";
        } else if (models_of(subject_) == models_of(reference_)) {
            cause.evidence += " They report the same model, and no setting of the request explains it.";
        } else {
            cause.evidence +=
                " Neither the models that they report nor a setting of the request explains it.";
        }
        if (replies_.run().design.knows_requests() && !asks_greedy(sampling_sent(replies_, subject_)))
            cause.evidence +=
                " Decoding may not be greedy, so their random generators could be the difference.";
        return cause;
    }

    /// The commonest reply of each, on the first of the cases where these are not the same.
    std::optional<Fork> find_fork() const {
        for (const int index : differing_cases()) {
            const auto commonest = [&](int route) {
                const std::vector<Tally> forms = tally(replies_.forms(route, index));
                return forms.empty() ? Replies::missing : std::ranges::max(forms, {}, &Tally::count).form;
            };
            const int theirs = commonest(reference_), ours = commonest(subject_);
            if (ours == theirs || std::min(ours, theirs) == Replies::missing) continue;
            return Fork{
                index,
                {name(reference_), name(subject_)},
                {replies_.variant_on(reference_, index, theirs), replies_.variant_on(subject_, index, ours)}};
        }
        return std::nullopt;
    }

    void take_steady_replies(int cause) {
        std::vector<std::pair<int, Claim>> claims;
        for (const auto& [side, other] : {std::pair(subject_, reference_), {reference_, subject_}}) {
            for (const int route : group_of(result_, side))
                claims.emplace_back(route, steady_against(shares_, route, other).replies);
        }
        for (const auto& [route, claim] : claims) shares_.take(cause, route, claim);
    }

    void add(Cause cause) {
        cause.detail.cases = differing_cases();
        if (!pair_.is_deterministic) cause.detail.p = pair_.p;
        cause.detail.fork = find_fork();
        const int number = shares_.add(std::move(cause));
        take_steady_replies(number);
        if (is_steady_) return;
        shares_.take(number, subject_, shares_.even_claim(excess_noise(subject_, reference_)));
        if (std::ranges::count(routes_, reference_) > 0)
            shares_.take(number, reference_, shares_.even_claim(excess_noise(reference_, subject_)));
    }

    Shares& shares_;
    const Replies& replies_;
    const EvalResult& result_;
    const RoutePair& pair_;
    int subject_, reference_;
    std::vector<int> routes_;        // that the cause is about
    std::vector<int> steady_cases_;  // that no cause has taken
    std::vector<int> alone_cases_;
    bool is_steady_ = false;
    std::vector<RecordedDifference> differences_;
};

/// One entry for all the routes whose streams are the odd ones.
void explain_by_generators(Shares& shares) {
    std::optional<Cause> cause;
    for (const RouteResult& route : shares.result().routes) {
        const Experiment* shown = shown_on(shares.result(), route.route, CauseKind::Rng);
        if (shown == nullptr) continue;
        if (!cause) cause = {CauseKind::Rng, {}, shown->summary, "", true, shown->detail};
        cause->routes.push_back(route.route);
    }
    if (cause) shares.add(std::move(*cause));
}

}  // namespace

void explain_differences(Shares& shares) {
    explain_by_generators(shares);
    const EvalResult& result = shares.result();
    std::map<int, decltype(standing(shares, 0))> standings;
    for (const RouteResult& route : result.routes) standings[route.route] = standing(shares, route.route);
    std::vector<RoutePair> pairs = result.pairs;
    std::erase_if(pairs, [](const RoutePair& pair) { return pair.finding != RoutePair::Finding::Differs; });
    std::ranges::stable_sort(pairs, std::greater{}, [&](const RoutePair& pair) {
        return std::max(standings[pair.first], standings[pair.second]);
    });
    std::set<int> explained;
    for (const RoutePair& pair : pairs) {
        if (explained.contains(pair.first) || explained.contains(pair.second)) continue;
        Contrast contrast(shares, pair,
                          standings[pair.second] > standings[pair.first] ? pair.second : pair.first);
        contrast.explain();
        for (const int route : group_of(result, contrast.subject())) explained.insert(route);
    }
}

}  // namespace isoprobe
