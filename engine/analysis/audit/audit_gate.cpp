#include "engine/analysis/audit/audit_gate.h"

namespace isoprobe {

const RouteAudit* audit_of(const Suite& suite, const EvalResult& result, int route) {
    return result.audit ? result.audit->of_route(suite.routes[route].name) : nullptr;
}

bool differs_in_audit(const Suite& suite, const EvalResult& result, int route) {
    const RouteAudit* audited = audit_of(suite, result, route);
    return audited != nullptr && audited->differs();
}

void apply_audit_gate(const Suite& suite, EvalResult& result) {
    Gate& gate = result.gate;
    for (RouteResult& route : result.routes) {
        const std::string& name = suite.routes[route.route].name;
        if (result.audit && name == result.audit->honest) continue;
        Check check{check_name::audit, suite.evals[result.eval].name, name, CheckResult::NotMade,
                    "was not cleared by an audit"};
        const RouteAudit* audited = audit_of(suite, result, route.route);
        if (audited != nullptr && audited->differs())
            check = {check.name, check.eval, name, CheckResult::Broken, "differs from the audit's reference"};
        if (audited != nullptr && audited->verdict == audit_verdict::matches)
            check = {check.name, check.eval, name, CheckResult::Held};
        route.verdict = verdict_of(check.result);
        gate.checks.push_back(std::move(check));
    }
    gate.verdict = verdict_of(gate.checks);
    gate.reasons = reasons_of(gate.checks);
}

}  // namespace isoprobe
