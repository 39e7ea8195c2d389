#include "engine/analysis/audit/audit_gate.h"

#include <algorithm>

namespace isoprobe {

const RouteAudit* audit_of(const Suite& suite, const EvalResult& result, int route) {
    return result.audit ? result.audit->of_route(suite.routes[route].name) : nullptr;
}

bool differs_in_audit(const Suite& suite, const EvalResult& result, int route) {
    const RouteAudit* audited = audit_of(suite, result, route);
    return audited != nullptr && audited->differs();
}

std::optional<CauseKind> audited_fault(const RouteAudit* audited) {
    static const std::map<std::string, CauseKind> kinds{
        {audit_fault::precision, CauseKind::Precision},
        {audit_fault::other_model, CauseKind::ModelVersion},
        {audit_fault::prompt_template, CauseKind::PromptTemplate},
        {audit_fault::sampling, CauseKind::Sampling}};
    if (audited == nullptr || !kinds.contains(audited->fault)) return std::nullopt;
    return kinds.at(audited->fault);
}

bool is_gated_by_audit(const EvalResult& result) {
    return result.audit && std::ranges::count(result.gate.checks, check_name::audit, &Check::name) > 0;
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
