#include "engine/analysis/gate.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

class GateKeeper {
public:
    GateKeeper(const Replies& replies, EvalResult& result)
        : suite_(replies.suite()), eval_(replies.eval()), result_(result) {}

    void judge() {
        for (std::size_t column = 0; column < result_.routes.size(); ++column) {
            RouteResult& route = result_.routes[column];
            route.gate = eval_.gate_for(suite_.routes[route.route]);
            route.verdict =
                std::max({check_pass_rate(route), check_case_floor(route, column), check_missing(route)});
            result_.gate.verdict = std::max(result_.gate.verdict, route.verdict);
        }
        if (suite_.determinism.required)
            result_.gate.verdict = std::max(result_.gate.verdict, check_determinism());
        result_.gate.reasons = failures_;
        result_.gate.reasons.insert(result_.gate.reasons.end(), doubts_.begin(), doubts_.end());
    }

private:
    Verdict because(Verdict verdict, int route, const std::string& reason) {
        (verdict == Verdict::Fail ? failures_ : doubts_).push_back(suite_.routes[route].name + " " + reason);
        return verdict;
    }

    static bool too_many_missing(const RouteResult& route) { return route.missing() * 50.0 > route.planned; }

    Verdict check_pass_rate(const RouteResult& route) {
        if (!route.gate) return Verdict::None;
        const Verdict verdict = judge_rate(route.passes, route.missing(), route.planned, *route.gate);
        if (verdict == Verdict::Fail) {
            return because(verdict, route.route,
                           fmt::format("passed {} of {} replies, under its gate of {}", route.passes,
                                       route.ok, *route.gate));
        }
        if (verdict == Verdict::Inconclusive && !too_many_missing(route)) {
            return because(verdict, route.route,
                           fmt::format("lacks {}, which could decide its gate of {}",
                                       counted(route.missing(), "reply", "replies"), *route.gate));
        }
        return verdict;
    }

    Verdict check_case_floor(const RouteResult& route, std::size_t column) {
        if (!eval_.case_floor) return Verdict::None;
        std::map<Verdict, std::vector<std::string>> names;
        for (std::size_t index = 0; index < result_.cases.size(); ++index) {
            const CaseOnRoute& cell = result_.cases[index].routes[column];
            names[judge_rate(cell.passes, eval_.rollouts - cell.ok, eval_.rollouts, *eval_.case_floor)]
                .push_back(eval_.cases[index].name);
        }
        if (names.empty()) return Verdict::None;
        const auto& [worst, cases] = *names.rbegin();
        if (worst == Verdict::Pass || (worst == Verdict::Inconclusive && too_many_missing(route)))
            return worst;
        return because(
            worst, route.route,
            fmt::format("{} {} under the case floor of {} ({})",
                        worst == Verdict::Fail ? "has" : "lacks replies that could put",
                        counted(std::ssize(cases), "case"), *eval_.case_floor, printable(join(cases), 60)));
    }

    Verdict check_missing(const RouteResult& route) {
        if (!too_many_missing(route)) return Verdict::None;
        return because(Verdict::Inconclusive, route.route,
                       fmt::format("lacks {} of {} replies", route.missing(), route.planned));
    }

    Verdict check_determinism() {
        Verdict verdict = Verdict::Pass;
        for (const int route : result_.unknown) {
            verdict = Verdict::Inconclusive;
            if (!too_many_missing(result_.of_route(route)))
                because(verdict, route, "has a case with under two replies, so determinism was not tested");
        }
        if (result_.divergent.empty()) return verdict;
        failures_.push_back(fmt::format("determinism is required, and {} {} divergent",
                                        list_in_words(route_names(suite_, result_.divergent)),
                                        result_.divergent.size() == 1 ? "is" : "are"));
        return Verdict::Fail;
    }

    const Suite& suite_;
    const Eval& eval_;
    EvalResult& result_;
    std::vector<std::string> failures_, doubts_;
};

}  // namespace

Verdict judge_rate(int passes, int missing, int planned, double gate) {
    // One division and no epsilon: that is exact at a tie, where averaging rates is not.
    if (double(passes + missing) / planned < gate) return Verdict::Fail;
    return double(passes) / planned >= gate ? Verdict::Pass : Verdict::Inconclusive;
}

void apply_gate(const Replies& replies, EvalResult& result) {
    GateKeeper(replies, result).judge();
}

}  // namespace isoprobe
