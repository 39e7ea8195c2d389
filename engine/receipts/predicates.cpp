#include "engine/receipts/predicates.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/digest.h"
#include "engine/base/json_values.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/receipts/findings.h"
#include "engine/receipts/suite_digest.h"

namespace isoprobe {
namespace {

OrderedJson sourced(OrderedJson value, const char* source) {
    const bool known = !value.is_null();
    return {{"value", std::move(value)}, {"source", known ? source : "unavailable"}};
}

OrderedJson reported_value(const RouteRecord& route, const std::string& attribute) {
    const auto found = route.reported.find(attribute);
    return sourced(found == route.reported.end() ? OrderedJson() : OrderedJson(found->second), "reported");
}

/// The attributes in which a route stands apart: from its own past, from itself, or from the allowed routes.
void add_attributes(const TestRecord& record, const RouteRecord& route, OrderedJson& attributes) {
    const auto add = [&](const AttributeChange& change, const char* kind, const std::string& other) {
        attributes.push_back({{"route", route.name},
                              {"region", or_null(route.region)},
                              {"attribute", change.attribute},
                              {"values", change.after},
                              {"against", kind},
                              {"other_route", or_null(other)},
                              {"other_values", change.before}});
    };
    for (const Drift& drift : record.drift) {
        if (drift.route != route.name) continue;
        for (const AttributeChange& change : drift.attributes) add(change, "its last test", "");
    }
    for (const auto& [attribute, values] : route.reported) {
        if (values.size() > 1) add({attribute, {}, values}, "itself", "");
    }
    if (record.compatible.empty()) return;
    const Names& allowed = record.compatible[0];
    for (const AttributeChange& change :
         reported_changes(record.find(allowed[0])->reported, route.reported)) {
        // One that differs among the allowed routes, or that must differ by region, explains nothing.
        const bool shared = std::ranges::all_of(allowed, [&](const std::string& name) {
            const Reported& theirs = record.find(name)->reported;
            return theirs.contains(change.attribute) && theirs.at(change.attribute) == change.before;
        });
        if (shared && change.attribute != "region") add(change, "another route", allowed[0]);
    }
}

OrderedJson drift_cause(const Drift& drift) {
    const auto changed = [&](const char* attribute) {
        return std::ranges::count(drift.attributes, attribute, &AttributeChange::attribute) > 0;
    };
    CauseKind kind = drift.attributes.empty() ? CauseKind::NotObservable : CauseKind::Backend;
    if (changed("model")) kind = CauseKind::ModelVersion;
    return {{"cause", name_of(kind)},
            {"eval", nullptr},
            {"routes", Names{drift.route}},
            {"grade", grade_of(kind, false)},
            {"evidence", drift_sentence(drift) + "."},
            {"remedy", "Roll it back, or drop what was cached from it and accept the divergence."}};
}

std::string names_in(const Json& list) {
    Names names;
    for (const Json& name : list) names.push_back(as_text(name));
    return list_in_words(names);
}

std::string summary_of_test(const TestRecord& test) {
    std::string text =
        fmt::format("{}: {} at level {}, {}", test.result, counted(test.cases, "case"), test.level,
                    test.complete ? "planned as a complete test" : "not a complete test");
    if (!test.divergent.empty()) text += "; divergent: " + join(test.divergent);
    if (!test.gate.settings_digest.empty())
        text += "; " + lower_case(verdict_title(verdict_of(test.gate.checks)));
    return text + (test.signed_later ? "; signed later, from the file" : "");
}

}  // namespace

std::string sampling_fields(const Suite& suite, bool sent) {
    OrderedJson fields{{"signature", sampling_signature(suite)},
                       {"header", sent ? OrderedJson(sampling_header) : OrderedJson()}};
    // At the top only where every request has the same value.
    for (const char* name : {"seed", "temperature", "top_p", "top_k"}) {
        const std::string first = header(suite.evals[0].sampling_for(suite.routes[0]).values, name);
        bool common = !first.empty();
        for (const Eval& eval : suite.evals) {
            for (const Route& route : suite.routes)
                common = common && header(eval.sampling_for(route).values, name) == first;
        }
        fields[name] = common ? OrderedJson::parse(first) : OrderedJson();
    }
    fields["configuration"] = OrderedJson::parse(sampling_configuration(suite));
    return dump(fields);
}

std::string fingerprint_fields(const TestRecord& record, const RunEvidence& evidence) {
    OrderedJson routes = OrderedJson::array();
    Names digests;
    std::vector<Names> alike;
    for (int index = 0; index < std::ssize(record.routes); ++index) {
        const RouteRecord& route = record.routes[index];
        if (!route.probed) continue;
        const CanaryReplies canaries = evidence.canaries(index);
        const std::string health = evidence.server_health(index);
        const Json server = try_parse_json(health).value_or(health.empty() ? Json() : Json(health));
        routes.push_back(
            {{"name", route.name},
             {"region", or_null(route.region)},
             {"model_version", reported_value(route, "model")},
             {"backend", reported_value(route, "fingerprint")},
             {"upstream", reported_value(route, "upstream")},
             {"served_region", reported_value(route, "region")},
             {"server", sourced(OrderedJson(server), "reported")},
             {"rng", sourced(or_null(string_member(server, "rng")), "reported")},
             {"canary_digest", sourced(or_null(canaries.digest), "measured")},
             {"repeats_under_seed",
              sourced(canaries.repeats ? OrderedJson(*canaries.repeats) : OrderedJson(), "measured")}});
        if (canaries.repeats != true) continue;
        const auto group = std::ranges::find(digests, canaries.digest) - digests.begin();
        if (group == std::ssize(digests)) digests.push_back(canaries.digest);
        alike.resize(digests.size());
        alike[group].push_back(route.name);
    }
    return dump(OrderedJson{{"sample_alike", alike}, {"routes", routes}});
}

std::string attribution_fields(const TestRecord& record, const Analysis& analysis) {
    const Suite& suite = *analysis.suite;
    OrderedJson causes = OrderedJson::array();
    OrderedJson attributes = OrderedJson::array();
    OrderedJson regions = OrderedJson::object();
    for (const EvalResult& result : analysis.evals) {
        for (const Cause& cause : result.causes) {
            causes.push_back({{"cause", name_of(cause.kind)},
                              {"eval", suite.evals[result.eval].name},
                              {"routes", route_names(suite, cause.routes)},
                              {"grade", grade_of(cause)},
                              {"evidence", cause.evidence},
                              {"remedy", cause.remedy}});
        }
    }
    for (const Drift& drift : record.drift) {
        if (drift.outputs_changed && !drift.returned) causes.push_back(drift_cause(drift));
    }
    for (const std::string& name : record.divergent) {
        regions[name] = or_null(record.find(name)->region);
        add_attributes(record, *record.find(name), attributes);
    }
    return dump(OrderedJson{{"divergent", record.divergent},
                            {"regions", regions},
                            {"causes", causes},
                            {"attributes", attributes}});
}

std::string audit_fields(const std::string& stored_audit) {
    OrderedJson fields = encode_audit(decode_audit(stored_audit));
    for (OrderedJson& route : fields["routes"]) {
        for (const char* key : {"reason", "example"}) route.erase(key);
    }
    fields["audit_digest"] = sha256_hex(stored_audit);
    return dump(fields);
}

namespace {

Names audit_findings(const Json& fields) {
    Names parts{"audited against " + string_member(fields, "reference")};
    for (const Json& route : member(fields, "routes")) {
        const std::string fault = string_member(route, "fault");
        parts.push_back(string_member(route, "name") + ": " + string_member(route, "verdict") +
                        (fault.empty() ? "" : " (" + fault + ")"));
    }
    return parts;
}

Names sampling_summary(const Json& fields) {
    Names parts{"signature " + short_id(string_member(fields, "signature"))};
    for (const char* name : {"seed", "temperature", "top_p", "top_k"}) {
        if (!member(fields, name).is_null()) parts.push_back(name + (" " + dump(fields[name])));
    }
    return parts;
}

}  // namespace

std::string receipt_summary(const Receipt& receipt) {
    const Json& fields = *receipt.predicate;
    Names parts;
    if (receipt.kind == receipt_kind::test) return summary_of_test(read_test(receipt).record);
    if (receipt.kind == receipt_kind::scoring)
        return "scored again; " + lower_case(verdict_title(verdict_of(read_scoring(receipt).checks)));
    if (receipt.kind == receipt_kind::acceptance) {
        const Acceptance acceptance = read_acceptance(receipt);
        return fmt::format("accepts the divergence of {} until {}: {}", list_in_words(acceptance.routes),
                           format_time(to_microseconds(acceptance.expires_epoch)),
                           in_quotes(acceptance.reason, 200));
    }
    if (receipt.kind == receipt_kind::audit) parts = audit_findings(fields);
    if (receipt.kind == receipt_kind::sampling) parts = sampling_summary(fields);
    if (receipt.kind == receipt_kind::fingerprint) {
        for (const Json& group : member(fields, "sample_alike"))
            parts.push_back(names_in(group) + (group.size() > 1 ? " sample alike" : " repeats under a seed"));
        for (const Json& route : member(fields, "routes")) {
            const Json& repeats = member(member(route, "repeats_under_seed"), "value");
            if (repeats == true) continue;
            parts.push_back(string_member(route, "name") +
                            (repeats.is_null() ? " was not measured" : " does not repeat under a seed"));
        }
    }
    for (const Json& cause : member(fields, "causes")) {
        const std::string part = names_in(member(cause, "routes")) + ": " + string_member(cause, "cause");
        if (std::ranges::count(parts, part) == 0) parts.push_back(part);
    }
    return join(parts, "; ");
}

}  // namespace isoprobe
