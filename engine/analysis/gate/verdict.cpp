#include "engine/analysis/gate/verdict.h"

#include <algorithm>
#include <array>
#include <set>

#include "engine/store/declared_checks.h"

namespace isoprobe {

Verdict verdict_of(CheckResult result) {
    if (result == CheckResult::Held) return Verdict::Pass;
    return result == CheckResult::Broken ? Verdict::Fail : Verdict::Inconclusive;
}

Verdict verdict_of(const std::vector<Check>& checks) {
    Verdict worst = Verdict::None;
    for (const Check& check : checks) worst = std::max(worst, verdict_of(check.result));
    return worst;
}

bool is_of_budget(const Check& check) {
    return check.name != check_name::determinism;
}

std::vector<std::string> reasons_of(const std::vector<Check>& checks) {
    std::vector<std::string> reasons;
    std::set<std::string> given;
    for (const CheckResult result : {CheckResult::Broken, CheckResult::NotMade}) {
        for (const Check& check : checks) {
            const std::string reason = check.route + " " + check.reason;
            if (check.result == result && given.insert(reason).second) reasons.push_back(reason);
        }
    }
    return reasons;
}

std::string name_of(CheckResult result) {
    return std::array{"held", "not-made", "broken"}.at(static_cast<std::size_t>(result));
}

std::string name_of(Verdict verdict) {
    return std::array{"none", "pass", "inconclusive", "fail"}.at(static_cast<std::size_t>(verdict));
}

std::string verdict_title(Verdict verdict) {
    return std::array{"Not gated", "Gate passed", "Inconclusive", "Gate failed"}.at(
        static_cast<std::size_t>(verdict));
}

}  // namespace isoprobe
