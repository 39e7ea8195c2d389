// Every verdict is decided here, from a list of checks: a run's, a comparison's, a round's and a receipt's.
#pragma once

#include <string>
#include <vector>

namespace isoprobe {

enum class CheckResult { Held, NotMade, Broken };       ///< from best to worst
enum class Verdict { None, Pass, Inconclusive, Fail };  ///< the same

inline constexpr Verdict all_verdicts[] = {Verdict::None, Verdict::Pass, Verdict::Inconclusive,
                                           Verdict::Fail};

/// How a check on one route ended.
struct Check {
    std::string name;  ///< one of `check_name`
    std::string eval, route;
    CheckResult result = CheckResult::NotMade;
    std::string reason;  ///< unless it held. It continues the route's name
};

Verdict verdict_of(CheckResult result);
/// A pass takes at least one check, and every check held.
Verdict verdict_of(const std::vector<Check>& checks);

/// Any check but that of determinism, which the guard answers for.
bool is_of_budget(const Check& check);

template <class Keep>
std::vector<Check> checks_where(std::vector<Check> checks, Keep keep) {
    std::erase_if(checks, [&](const Check& check) { return !keep(check); });
    return checks;
}

/// A sentence for each check that did not hold, without its full stop. None is given twice.
std::vector<std::string> reasons_of(const std::vector<Check>& checks);

std::string name_of(CheckResult result);
std::string name_of(Verdict verdict);

/// "Gate passed", "Gate failed", "Inconclusive" or "Not gated".
std::string verdict_title(Verdict verdict);

}  // namespace isoprobe
