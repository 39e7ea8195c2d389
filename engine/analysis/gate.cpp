#include "engine/analysis/gate.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// The chance that k of a case's replies, drawn without replacement, all pass.
double all_pass(int passes, int replies, int k) {
    double chance = 1;
    for (int drawn = 0; drawn < std::min(k, replies) && chance > 0; ++drawn)
        chance *= double(passes - drawn) / (replies - drawn);
    return chance;
}

class RouteJudge {
public:
    RouteJudge(const Replies& replies, EvalResult& result, std::size_t column)
        : replies_(replies),
          eval_(replies.eval()),
          cases_(result.cases),
          column_(column),
          route_(result.routes[column]) {}

    void judge() {
        route_.gate = eval_.gate_for(replies_.suite().routes[route_.route]);
        if (route_.gate) check_pass_rate(*route_.gate);
        if (eval_.case_floor) check_case_floor(*eval_.case_floor);
        if (eval_.pass_hat_gate) check_pass_hat(*eval_.pass_hat_gate);
        check_baseline();
        if (!route_.lacks_too_many()) return;
        route_.verdict = std::max(route_.verdict, Verdict::Inconclusive);
        route_.reasons.push_back(fmt::format("lacks {} of {} {}", route_.undecided(), route_.planned,
                                             route_.unscored > 0 ? "scores" : "replies"));
    }

private:
    /// Where very many replies are missing, that one reason stands for every doubt.
    void record(Verdict verdict, const std::string& failure, const std::string& doubt) {
        route_.verdict = std::max(route_.verdict, verdict);
        if (verdict == Verdict::Fail) route_.reasons.push_back(failure);
        if (verdict == Verdict::Inconclusive && !route_.lacks_too_many()) route_.reasons.push_back(doubt);
    }

    std::string could_decide(const std::string& what) const {
        return fmt::format("lacks {}, which could decide {}", counted(route_.undecided(), "reply", "replies"),
                           what);
    }

    void check_pass_rate(double gate) {
        record(judge_rate(route_.passes, route_.undecided(), route_.planned, gate),
               fmt::format("passed {} of {} replies, under its gate of {}", route_.passes,
                           route_.ok - route_.unscored, gate),
               could_decide(fmt::format("its gate of {}", gate)));
        if (!replies_.run().imported || route_.verdict != Verdict::Pass) return;
        // An import plans nothing, so what it lacks does not show as missing.
        if (route_.cases_without_reply > 0)
            record(Verdict::Inconclusive, "",
                   "has no reply to " + counted(route_.cases_without_reply, "case"));
        if (route_.uneven && route_.pass_hat.at(0) < gate - 1e-9)
            record(Verdict::Inconclusive, "", "reaches its gate only because easy cases have more records");
    }

    void check_case_floor(double floor) {
        Verdict worst = Verdict::Pass;
        std::vector<std::string> failing;
        for (std::size_t index = 0; index < cases_.size(); ++index) {
            const CaseOnRoute& cell = cases_[index].routes[column_];
            const Verdict verdict = judge_rate(cell.passes, cell.planned - cell.scored, cell.planned, floor);
            if (verdict == Verdict::Fail) failing.push_back(eval_.cases[index].name);
            worst = std::max(worst, verdict);
        }
        record(worst,
               fmt::format("has {} under the case floor of {} ({})", counted(std::ssize(failing), "case"),
                           floor, printable(join(failing), 60)),
               could_decide("the case floor"));
    }

    void check_pass_hat(double gate) {
        double least = 0;
        double most = 0;
        for (const CaseResult& each : cases_) {
            const CaseOnRoute& cell = each.routes[column_];
            least +=
                cell.planned < eval_.pass_hat_k ? 0 : all_pass(cell.passes, cell.planned, eval_.pass_hat_k);
            most += all_pass(cell.passes + cell.planned - cell.scored, cell.planned, eval_.pass_hat_k);
        }
        // A sum of fractions, so a tie needs a little room.
        const double needed = gate * static_cast<double>(cases_.size()) - 1e-9;
        record(most < needed ? Verdict::Fail : (least < needed ? Verdict::Inconclusive : Verdict::Pass),
               fmt::format("has a pass^{} of {:.3f}, under its gate of {}", eval_.pass_hat_k,
                           most / static_cast<double>(cases_.size()), gate),
               could_decide(fmt::format("its pass^{}", eval_.pass_hat_k)));
    }

    void check_baseline() {
        for (const BaselineFinding& finding : replies_.run().baseline) {
            if (finding.eval != replies_.eval_index() || finding.route != route_.route) continue;
            for (const Verdict verdict : {Verdict::Pass, Verdict::Inconclusive, Verdict::Fail}) {
                if (finding.verdict == name_of(verdict))
                    record(verdict, "regressed " + finding.reason, "cannot be judged " + finding.reason);
            }
        }
    }

    const Replies& replies_;
    const Eval& eval_;
    const std::vector<CaseResult>& cases_;
    std::size_t column_;
    RouteResult& route_;
};

void check_determinism(const Suite& suite, EvalResult& result) {
    Gate& gate = result.gate;
    gate.determinism = result.unknown.empty() ? Verdict::Pass : Verdict::Inconclusive;
    if (!result.divergent.empty()) {
        gate.determinism = Verdict::Fail;
        gate.reasons.push_back(fmt::format("determinism is required, and {} {} divergent",
                                           list_in_words(route_names(suite, result.divergent)),
                                           result.divergent.size() == 1 ? "is" : "are"));
    }
    for (const int route : result.unknown) {
        if (!result.of_route(route).lacks_too_many())
            gate.reasons.push_back(
                suite.routes[route].name +
                " has a case with under two usable replies, so determinism was not tested");
    }
    gate.verdict = std::max(gate.verdict, gate.determinism);
}

/// Whatever the suite asks for: a part must never be mistaken for the whole.
void withhold_verdict(const Shard& shard, const Suite& suite, EvalResult& result) {
    const std::string reason = "this is " + shard.in_words() + ", and only the merged run is gated";
    result.gate = {
        Verdict::Inconclusive, suite.determinism.required ? Verdict::Inconclusive : Verdict::None, {reason}};
    for (RouteResult& route : result.routes) {
        route.gate = suite.evals[result.eval].gate_for(suite.routes[route.route]);
        route.verdict = Verdict::Inconclusive;
        route.reasons = {reason};
    }
}

}  // namespace

Verdict judge_rate(int passes, int missing, int planned, double gate) {
    // One division and no epsilon: that is exact at a tie, where averaging rates is not.
    if (double(passes + missing) / planned < gate) return Verdict::Fail;
    return double(passes) / planned >= gate ? Verdict::Pass : Verdict::Inconclusive;
}

void apply_gate(const Replies& replies, EvalResult& result) {
    if (const std::optional<Shard>& shard = replies.run().shard)
        return withhold_verdict(*shard, replies.suite(), result);
    for (std::size_t column = 0; column < result.routes.size(); ++column) {
        RouteJudge(replies, result, column).judge();
        const RouteResult& route = result.routes[column];
        result.gate.verdict = std::max(result.gate.verdict, route.verdict);
        for (const std::string& reason : route.reasons)
            result.gate.reasons.push_back(replies.suite().routes[route.route].name + " " + reason);
    }
    if (replies.suite().determinism.required) check_determinism(replies.suite(), result);
}

}  // namespace isoprobe
