#include "engine/analysis/gate/gate.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/gate/rate.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// A check's result, and its reason if it did not hold.
using Judged = std::pair<CheckResult, std::string>;

Judged not_made(std::string reason) {
    return {CheckResult::NotMade, std::move(reason)};
}

/// Makes the checks on one route that was probed, by the replies that it has.
class RouteJudge {
public:
    RouteJudge(const Replies& replies, const EvalResult& result, const RouteResult& route)
        : run_(replies.run()), eval_(replies.eval()), result_(result), route_(route) {}

    /// Too few replies can still break a check, but they hold none.
    Judged judge(const std::string& name) const {
        if (!run_.design.is_whole()) return not_made(shortfall());
        const Judged judged = by_replies(name);
        return judged.first == CheckResult::Broken || shortfall().empty() ? judged : not_made(shortfall());
    }

    /// Why the route's replies are not those that were planned; empty if they are.
    std::string shortfall() const {
        if (!run_.design.is_whole())
            return "is gated only in the merged run, and this is " + run_.design.shard->in_words();
        if (route_.lacks_too_many()) {
            return fmt::format("lacks {} of {} {}{}", route_.undecided(), route_.planned,
                               route_.unscored > 0 ? "scores" : "replies",
                               route_.cached > 0 ? fmt::format(" (a cache replayed {})", route_.cached) : "");
        }
        if (is_over_missing_limit(route_.undecided() + route_.unjudged, route_.planned))
            return fmt::format("has {} whose meaning was not judged. `isoprobe score RUN SUITE` tries again",
                               counted(route_.unjudged, "reply", "replies"));
        if (!run_.cancelled_by.empty()) return "was cut short by " + printable(run_.cancelled_by);
        return run_.state == RunState::Finished ? route_.evidence.vacuity : "is in a run that did not finish";
    }

private:
    Judged by_replies(const std::string& name) const {
        if (run_.design.is_sequential()) return in_sequential_run(name);
        if (name == check_name::pass_rate) return pass_rate();
        if (run_.design.is_sampled)
            return not_made("has a " + name +
                            " check, and only a sample of its records could be compared case by case");
        if (name == check_name::agreement) return agreement();
        if (name == check_name::case_floor && eval_.case_floor) return case_floor(*eval_.case_floor);
        if (name == check_name::pass_hat && eval_.pass_hat_gate) return pass_hat(*eval_.pass_hat_gate);
        if (name == check_name::baseline) return baseline();
        if (name == check_name::determinism) return determinism();
        return not_made("has a check " + in_quotes(name) + " that this isoprobe cannot make");
    }

    Judged in_sequential_run(const std::string& name) const {
        if (name == check_name::sequential && route_.against_baseline) {
            const BaselineResult& found = *route_.against_baseline;
            if (found.result == CheckResult::Held) return {found.result, ""};
            return {found.result,
                    (found.result == CheckResult::Broken ? "regressed against the baseline: " : "") +
                        found.sentence};
        }
        if (name == check_name::determinism && determinism().first == CheckResult::Broken)
            return determinism();
        return not_made("has a " + name + " check, which only a run without --sequential can make");
    }

    const CaseOnRoute& cell_of(const CaseResult& each) const {
        return each.routes[&route_ - result_.routes.data()];
    }

    Judged explain(CheckResult result, const std::string& failure, const std::string& subject) const {
        if (result == CheckResult::Held) return {result, ""};
        if (result == CheckResult::Broken) return {result, failure};
        return not_made(fmt::format("lacks {}, which could decide {}",
                                    counted(route_.undecided(), "reply", "replies"), subject));
    }

    static Judged left_out_of(RateKind kind) {
        return not_made("is left out of " + name_of(kind) +
                        ", which gates other routes. Give it a gate there, or add a `default`");
    }

    Judged agreement() const {
        const Rate& rate = route_.agreement;
        if (!rate.gate) return left_out_of(RateKind::Agreement);
        const int unknown = route_.planned - rate.replies;
        const CheckResult result = judge_rate(rate.hits, unknown, route_.planned, *rate.gate);
        if (result == CheckResult::Broken)
            return {result,
                    fmt::format("agreed with the usual reply in {} of {} replies, under its gate of {}",
                                rate.hits, rate.replies, *rate.gate)};
        if (!run_.design.knows_requests() && route_.cases_without_reply > 0)
            return not_made("has no reply to " + counted(route_.cases_without_reply, "case"));
        if (result == CheckResult::Held && !is_over_missing_limit(unknown, route_.planned))
            return {result, ""};
        return not_made(
            fmt::format("has {} that could not be compared with another, which could decide its gate of {}",
                        counted(unknown, "reply", "replies"), *rate.gate));
    }

    Judged pass_rate() const {
        if (!route_.pass_rate.gate) return left_out_of(RateKind::PassRate);
        const double gate = *route_.pass_rate.gate;
        const CheckResult result = judge_rate(route_.passes, route_.undecided(), route_.planned, gate);
        // An import plans nothing, so what it lacks does not show as missing.
        if (!run_.design.knows_requests() && result == CheckResult::Held) {
            if (route_.cases_without_reply > 0)
                return not_made("has no reply to " + counted(route_.cases_without_reply, "case"));
            if (route_.uneven && !route_.pass_hat.empty() && route_.pass_hat[0] < gate - 1e-9)
                return not_made("reaches its gate only because easy cases have more records");
        }
        return explain(result,
                       fmt::format("passed {} of {} replies, under its gate of {}", route_.passes,
                                   route_.ok - route_.unscored, gate),
                       fmt::format("its gate of {}", gate));
    }

    Judged case_floor(double floor) const {
        CheckResult worst = CheckResult::Held;
        std::vector<std::string> failing;
        for (std::size_t index = 0; index < result_.cases.size(); ++index) {
            const CaseOnRoute& cell = cell_of(result_.cases[index]);
            const CheckResult result =
                judge_rate(cell.passes, cell.planned - cell.scored, cell.planned, floor);
            if (result == CheckResult::Broken) failing.push_back(eval_.cases[index].name);
            worst = std::max(worst, result);
        }
        return explain(worst,
                       fmt::format("has {} under the case floor of {} ({})",
                                   counted(std::ssize(failing), "case"), floor, printable(join(failing), 60)),
                       "the case floor");
    }

    Judged pass_hat(double gate) const {
        double least = 0;
        double most = 0;
        for (const CaseResult& each : result_.cases) {
            const CaseOnRoute& cell = cell_of(each);
            least +=
                cell.planned < eval_.pass_hat_k ? 0 : all_pass(cell.passes, cell.planned, eval_.pass_hat_k);
            most += all_pass(cell.passes + cell.planned - cell.scored, cell.planned, eval_.pass_hat_k);
        }
        const auto cases = static_cast<double>(result_.cases.size());
        // A sum of fractions, so a tie needs a little room.
        const double needed = gate * cases - 1e-9;
        return explain(
            most < needed ? CheckResult::Broken : (least < needed ? CheckResult::NotMade : CheckResult::Held),
            fmt::format("has a pass^{} of {:.3f}, under its gate of {}", eval_.pass_hat_k, most / cases,
                        gate),
            fmt::format("its pass^{}", eval_.pass_hat_k));
    }

    Judged baseline() const {
        if (!eval_.baseline_file.empty() && route_.against_baseline) {
            const auto& [result, sentence] =
                std::pair(route_.against_baseline->result, route_.against_baseline->sentence);
            if (result == CheckResult::Held) return {result, ""};
            return {result, (result == CheckResult::Broken ? "regressed" : "cannot be judged") +
                                (" against the baseline: " + sentence)};
        }
        for (const BaselineFinding& finding : run_.baseline) {
            if (finding.eval != result_.eval || finding.route != route_.route ||
                finding.verdict == name_of(Verdict::None))
                continue;
            if (finding.verdict == name_of(Verdict::Pass)) return {CheckResult::Held, ""};
            if (finding.verdict == name_of(Verdict::Fail))
                return {CheckResult::Broken, "regressed " + finding.reason};
            return not_made("cannot be judged " + finding.reason);
        }
        return not_made("was not compared with the run's baseline. Name that with --baseline");
    }

    Judged determinism() const {
        if (route_.stability == Stability::Varying)
            return {CheckResult::Broken, fmt::format("varies on {}, and determinism is required",
                                                     counted(route_.varying_cases, "case"))};
        if (std::ranges::count(result_.divergent, route_.route) > 0) {
            return {CheckResult::Broken, fmt::format("differs from {}, and determinism is required",
                                                     run_.suite->routes[result_.compatible[0][0]].name)};
        }
        if (route_.stability == Stability::Stable && route_.evidence.doubt.empty())
            return {CheckResult::Held, ""};
        return not_made(route_.evidence.doubt + ", so determinism is not verified");
    }

    const Run& run_;
    const Eval& eval_;
    const EvalResult& result_;
    const RouteResult& route_;
};

std::vector<Check> make_checks(const Replies& replies, const EvalResult& result, int route,
                               const std::vector<std::string>& names) {
    std::vector<Check> checks;
    const auto add = [&](const std::string& name, const Judged& judged) {
        checks.push_back(
            {name, replies.eval().name, replies.suite().routes[route].name, judged.first, judged.second});
    };
    if (replies.run().route_statuses[route].skipped) {
        for (const std::string& name : names)
            add(name,
                not_made("is a fallback that the suite gates, and was not asked. Pass --eval-fallbacks"));
        return checks;
    }
    const RouteJudge judge(replies, result, result.of_route(route));
    for (const std::string& name : names) add(name, judge.judge(name));
    if (const std::string lack = judge.shortfall();
        !lack.empty() && std::ranges::count(checks_where(checks, is_of_budget), lack, &Check::reason) == 0)
        add(check_name::replies, not_made(lack));
    return checks;
}

}  // namespace

CheckResult judge_rate(int passes, int missing, int planned, double gate) {
    // One division and no epsilon: that is exact at a tie, where averaging rates is not.
    if (double(passes + missing) / planned < gate) return CheckResult::Broken;
    return double(passes) / planned >= gate ? CheckResult::Held : CheckResult::NotMade;
}

void apply_gate(const Replies& replies, EvalResult& result) {
    const std::vector<Route>& routes = replies.suite().routes;
    std::vector<std::vector<std::string>> declared(routes.size());
    for (const DeclaredCheck& check : replies.run().declared.checks) {
        if (check.eval != result.eval) continue;
        const std::string name =
            result.sequential && check.is_of_rates() ? check_name::sequential : check.name;
        if (std::ranges::count(declared[check.route], name) == 0) declared[check.route].push_back(name);
    }
    for (RouteResult& route : result.routes) {
        if (result.sequential) break;
        route.pass_rate.gate = gate_for(replies.eval().pass_rates, routes[route.route].name);
        route.agreement.gate = gate_for(replies.eval().agreement_gates, routes[route.route].name);
    }
    Gate& gate = result.gate;
    for (int route = 0; route < std::ssize(routes); ++route) {
        const std::vector<Check> checks = make_checks(replies, result, route, declared[route]);
        gate.checks.insert(gate.checks.end(), checks.begin(), checks.end());
        if (const auto probed = std::ranges::find(result.routes, route, &RouteResult::route);
            probed != result.routes.end())
            probed->verdict = verdict_of(checks_where(checks, is_of_budget));
    }
    gate.verdict = verdict_of(gate.checks);
    gate.reasons = reasons_of(gate.checks);
}

}  // namespace isoprobe
