#include "engine/analysis/gate/calibration.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/gate/baseline_check.h"
#include "engine/analysis/gate/case_check_errors.h"
#include "engine/analysis/statistics/gate_errors.h"
#include "engine/analysis/statistics/rollout_rates.h"
#include "engine/analysis/variance/differences.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

constexpr std::size_t noisy_cases_listed = 10;

/// A case that hits with chance p adds p(1 − p) to the variance of a rollout's count.
std::vector<NoisyCase> noisy_cases(const EvalResult& result, std::size_t column, RateKind kind) {
    std::vector<NoisyCase> cases;
    double total = 0;
    for (std::size_t index = 0; index < result.cases.size(); ++index) {
        const CaseOnRoute& cell = result.cases[index].routes[column];
        const int replies = kind == RateKind::PassRate ? cell.scored : cell.ok;
        const int hits = kind == RateKind::PassRate ? cell.passes : cell.ok - cell.disagreeing;
        if (hits == 0 || hits == replies) continue;
        const double rate = double(hits) / replies;
        total += cases.emplace_back(NoisyCase{static_cast<int>(index), rate, rate * (1 - rate)}).share;
    }
    std::ranges::stable_sort(cases, std::greater{}, &NoisyCase::share);
    cases.resize(std::min(cases.size(), noisy_cases_listed));
    for (NoisyCase& each : cases) each.share /= total;
    return cases;
}

class Calibrator {
public:
    Calibrator(const Replies& replies, const EvalResult& result, RateKind kind)
        : replies_(replies), suite_(replies.suite()), result_(result), calibration_{kind} {}

    Calibration run() {
        choose_gates();
        for (std::size_t column = 0; column < result_.routes.size(); ++column) {
            const RouteResult& route = result_.routes[column];
            const auto own = calibration_.fallback_gates.find(route.route);
            const Metric gate = own != calibration_.fallback_gates.end()
                                    ? own->second
                                    : (suite_.routes[route.route].fallback ? Metric() : calibration_.gate);
            if (!gate || !rate_of(route).budget) continue;
            const bool is_outlier = std::ranges::count(outliers_, route.route) > 0;
            calibration_.routes.push_back(
                {route.route, *gate, {}, noisy_cases(result_, column, calibration_.kind), is_outlier});
            if (!is_outlier) calibration_.spells.add(rate_of(route).series());
            warn_of_spells(route);
        }
        calibration_.gate_by_p10 = calibration_.gate;
        if (std::ranges::any_of(result_.routes, [&](const RouteResult& route) {
                return rate_of(route).budget && rate_of(route).budget->provisional;
            })) {
            calibration_.warnings.emplace_back(
                "With under 50 rollouts this budget is provisional: rare bursts may have gone unseen.");
        }
        calibration_.has_budget = has_budget();
        if (calibration_.kind == RateKind::Agreement) warn_of_judge();
        if (calibration_.kind == RateKind::Agreement && !replies_.eval().is_scored() &&
            !result_.routes.empty())
            warn_of_fields(result_.routes[0]);
        return calibration_;
    }

private:
    const Rate& rate_of(const RouteResult& route) const { return route.rate_to_calibrate(calibration_.kind); }

    bool repeats_itself(const RouteResult& route) const {
        return route.pairwise_agreement[replies_.eval().compared_level()] >= 0.5 &&
               2 * route.empty < route.ok;
    }

    /// Says what a budget would leave unchecked.
    void warn_of_fields(const RouteResult& route) {
        std::vector<std::string> unsteady, idle;
        for (const FieldResult& field : route.fields) {
            if (field.agreement < 0.2 && !repeats_itself(route))
                unsteady.push_back(printable(field.path, 60));
        }
        if (!unsteady.empty())
            calibration_.warnings.push_back(printable(list_in_words(unsteady), 300) +
                                            " hardly ever repeat, so the baseline can check only their type, "
                                            "and that they are not empty.");
        for (const FieldRule& rule : replies_.eval().fields) {
            if (!replies_.run().redacted && !is_in_any_reply(rule)) idle.push_back(printable(rule.path, 60));
        }
        if (!idle.empty())
            calibration_.warnings.push_back("No reply has " + list_in_words(idle) +
                                            ", which `fields` has a rule for.");
        if (!replies_.eval().fields.empty() && route.fields.empty() && !replies_.run().redacted)
            calibration_.warnings.emplace_back(
                "No field is left to compare, so this budget checks nothing of what the JSON says.");
    }

    bool is_in_any_reply(const FieldRule& rule) const {
        const auto has_it = [&](const Variant& variant) {
            return std::ranges::any_of(fields_of(variant.compared), [&](const auto& field) {
                return (field.first + "/*/").starts_with(rule.path + "/");
            });
        };
        return std::ranges::any_of(result_.cases, [&](const CaseResult& each) {
            return std::ranges::any_of(each.variants, has_it);
        });
    }

    bool has_budget() const {
        const auto has_steady_field = [&](const RouteResult& route) {
            return rate_of(route).budget && !route.lacks_too_many() && route.evidence.vacuity.empty() &&
                   (repeats_itself(route) || std::ranges::any_of(route.fields, [](const FieldResult& field) {
                        return field.agreement >= 0.5;
                    }));
        };
        return calibration_.gate || (calibration_.kind == RateKind::Agreement &&
                                     std::ranges::all_of(result_.routes, has_steady_field));
    }

    void warn_of_spells(const RouteResult& route) {
        const Rate& rate = rate_of(route);
        const std::vector<Spell> spells = find_spells(rate.series());
        if (!spells.empty()) {
            warn(route.route,
                 fmt::format("is unsteady: in {} of {} rollouts it fell up to {:.0f} points below "
                             "its usual rate",
                             rollouts_in(spells), rate.per_rollout.size(),
                             100 * std::ranges::max(spells, {}, &Spell::depth).depth));
        } else if (rate.unsteady) {
            warn(route.route, "is unsteady: whole rollouts rose and fell together");
        }
    }

    /// Between a few short spells it is as good as the rest, so any of them could have been the unlucky one.
    bool differs_only_by_spells(int route, const std::vector<int>& primaries) const {
        const RolloutRates series = rate_of(result_.of_route(route)).series();
        const int in_spells = rollouts_in(find_spells(series));
        std::vector<double> levels;
        levels.reserve(primaries.size());
        for (const int each : primaries)
            levels.push_back(usual_level(rate_of(result_.of_route(each)).series()));
        return in_spells > 0 && 3L * in_spells <= std::ssize(series.rates) &&
               usual_level(series) >= percentile(levels, 50) - series.case_noise;
    }

    void warn_of_judge() {
        if (const double allowance = judge_allowance(replies_, aspect::reply); allowance > 0)
            calibration_.warnings.push_back(
                fmt::format("The local judge of meaning knows only English, and takes some rewordings for "
                            "contradictions. So the gate and the baseline each allow {:.0f} more points.",
                            100 * allowance));
    }

    void warn(int route, const std::string& text) {
        calibration_.warnings.push_back(suite_.routes[route].name + " " + text + ".");
    }

    void choose_gates() {
        std::vector<int> primaries;
        for (const RouteResult& route : result_.routes) {
            const std::optional<Budget>& budget = rate_of(route).budget;
            if (!budget) {
                warn(route.route, "has under two whole rollouts, and is left out");
            } else if (is_over_missing_limit(
                           route.undecided() +
                               (calibration_.kind == RateKind::Agreement ? route.unjudged : 0),
                           route.planned)) {
                warn(route.route, "lacks over 2% of its replies, and is left out");
            } else if (!route.evidence.vacuity.empty()) {
                warn(route.route, route.evidence.vacuity + ", and is left out");
            } else if (budget->gate == 0 && calibration_.kind == RateKind::Agreement &&
                       repeats_itself(route)) {
                warn(route.route,
                     "repeats itself but differs from the other routes, so it gets no gate. The baseline "
                     "holds it to its own replies");
            } else if (budget->gate == 0) {
                warn(route.route,
                     calibration_.kind == RateKind::PassRate
                         ? "passes so rarely that its gate would be 0 and never fail, and is left out; check "
                           "the scorer and the prompt"
                         : "agrees so rarely that its gate would be 0 and never fail, and is left out");
            } else if (suite_.routes[route.route].fallback) {
                calibration_.fallback_gates[route.route] = budget->gate;
            } else {
                primaries.push_back(route.route);
            }
        }
        // Among the primaries alone: a fallback is meant to differ, and must not spoil their majority.
        outliers_ = find_outliers(result_.pairs, primaries);
        std::erase_if(outliers_, [&](int route) { return differs_only_by_spells(route, primaries); });
        for (const int outlier : outliers_) {
            std::erase(primaries, outlier);
            warn(outlier, fmt::format("differs from the other routes, so the gate is not calibrated to it "
                                      "(alone it would get {:.2f}). Find out why before you gate it",
                                      rate_of(result_.of_route(outlier)).budget->gate));
        }
        if (primaries.empty()) return;
        const auto gate_of = [&](int route) { return rate_of(result_.of_route(route)).budget->gate; };
        const int weakest = std::ranges::min(primaries, {}, gate_of);
        calibration_.gate = gate_of(weakest);
        const auto splits_primaries = [&](const RoutePair& pair) {
            return pair.finding == RoutePair::Finding::Differs &&
                   std::ranges::count(primaries, pair.first) + std::ranges::count(primaries, pair.second) ==
                       2 &&
                   gate_of(pair.first) != gate_of(pair.second);
        };
        if (std::ranges::any_of(result_.pairs, splits_primaries)) {
            warn(weakest,
                 "sets the gate, but the routes differ and no majority tells which is right. If it is "
                 "broken, this gate would accept that");
        }
    }

    const Replies& replies_;
    const Suite& suite_;
    const EvalResult& result_;
    Calibration calibration_;
    std::vector<int> outliers_;
};

/// The route's gate if it stood alone. Its false alarms are only those of the noise that was seen.
void recommend_own_budget(Rate& rate, double allowance) {
    if (rate.per_rollout.size() < 2) return;
    const RolloutRates series = rate.series();
    KnownSpells spells;
    spells.add(series);
    const double gate = recommended_gate(*rate.p10 - allowance);
    rate.budget = {gate, gate_rollouts, gate_false_alarm(series, spells, gate, gate_rollouts),
                   drop_caught_by_gate(series, gate, gate_rollouts),
                   series.rates.size() < calibration_rollouts};
}

}  // namespace

void calibrate(const Replies& replies, EvalResult& result) {
    for (RouteResult& route : result.routes) {
        recommend_own_budget(route.pass_rate, 0);
        recommend_own_budget(route.own_agreement, judge_allowance(replies, aspect::reply));
    }
    result.other_checks_false_alarm = false_alarm_of_case_checks(replies);
    result.agreement_calibration = Calibrator(replies, result, RateKind::Agreement).run();
    result.calibration = replies.eval().is_scored() ? Calibrator(replies, result, RateKind::PassRate).run()
                                                    : result.agreement_calibration;
}

Metric traffic_weighted_rate(const Suite& suite, const EvalResult& result) {
    if (result.routes.size() < suite.routes.size()) return std::nullopt;
    double given = 0;
    int sharing_the_rest = 0;
    for (const Route& route : suite.routes) {
        if (route.fallback && !route.share) return std::nullopt;
        given += route.share.value_or(0);
        sharing_the_rest += int{!route.share};
    }
    if (given == 0) return std::nullopt;
    double rate = 0;
    for (const RouteResult& route : result.routes) {
        if (!route.pass_rate.mean) return std::nullopt;
        const Metric share = suite.routes[route.route].share;
        rate += *route.pass_rate.mean * (share ? *share : (1 - given) / sharing_the_rest);
    }
    return sharing_the_rest == 0 ? rate / given : rate;
}

}  // namespace isoprobe
