#include "engine/store/audit_record.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/base/json_fields.h"
#include "engine/store/run_tables.h"

namespace isoprobe {

static void each_field(RivalResult& rival, auto visit) {
    visit("name", rival.name);
    visit("distance", rival.distance);
    visit("fits", rival.fits);
}

static void each_field(AuditedToken& token, auto visit) {
    visit("text", token.text);
    visit("gap", token.gap);
}

static void each_field(AuditExample& example, auto visit) {
    visit("prompt", example.prompt);
    visit("tokens", example.tokens);
}

static void each_field(RouteAudit& route, auto visit) {
    visit("name", route.name);
    visit("verdict", route.verdict);
    visit("fault", route.fault);
    visit("tokens", route.tokens);
    visit("forks", route.forks);
    visit("distance", route.distance);
    visit("honest_distance", route.honest_distance);
    visit("detectable_distance", route.detectable_distance);
    visit("p", route.p);
    visit("reason", route.reason);
    visit("rivals", route.rivals);
    visit("example", route.example);
}

static void each_field(Audit& audit, auto visit) {
    visit("reference", audit.reference);
    visit("honest", audit.honest);
    visit("routes", audit.routes);
}

const RouteAudit* Audit::of_route(const std::string& name) const {
    const auto found = std::ranges::find(routes, name, &RouteAudit::name);
    return found == routes.end() ? nullptr : &*found;
}

bool Audit::vouches_for(const std::string& route) const {
    const RouteAudit* audited = of_route(route);
    return route == reference || route == honest ||
           (audited != nullptr && audited->verdict == audit_verdict::matches);
}

OrderedJson encode_audit(const Audit& audit) {
    return fields_to_json<OrderedJson, EmptyText::AsNull>(audit);
}

Audit decode_audit(std::string_view encoded) {
    const Json stored = try_parse_json(encoded).value_or(Json());
    if (!stored.is_object()) throw std::runtime_error("its audit cannot be read");
    Audit audit;
    fields_from_json(stored, audit);
    return audit;
}

Audit redacted_audit(Audit audit) {
    for (RouteAudit& route : audit.routes) {
        route.example = {};
        if (route.verdict == audit_verdict::unknown)
            route.reason = route.name + " could not be judged.";  // it may quote an error
    }
    return audit;
}

void mark_as_audit(const std::string& run_path) {
    open_run_file(run_path).execute("INSERT OR REPLACE INTO meta VALUES ('source', 'audit')");
}

void store_audit(const std::string& run_path, const Audit& audit) try {
    open_run_file(run_path)
        .prepare("INSERT OR REPLACE INTO meta VALUES (?, ?)")
        .run(audit_meta_key, dump(encode_audit(audit)));
} catch (const sqlite::Error& error) {
    throw InputError({run_path}, std::string("the audit cannot be stored in it: ") + error.what(),
                     "Work on a copy that you may write to");
}

}  // namespace isoprobe
