#include "engine/report/document/audit_report.h"

#include <fmt/format.h>
#include <algorithm>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/report/document/text_layout.h"

namespace isoprobe {
namespace {

std::string distance_text(std::optional<double> distance) {
    return distance ? fmt::format("{:.4f}", *distance) : "–";
}

std::string audit_sentence(const RouteAudit& route) {
    static const std::map<std::string, std::string> faults{
        {"", "No rival that was tried explains that."},
        {"precision", "It serves rounded weights."},
        {"other-model", "It serves another model."},
        {"prompt-template", "It changes the prompt, by another template or a hidden system prompt."},
        {"sampling", "It samples, where temperature 0 would not."}};
    const std::string name = printable(route.name);
    if (route.judged.verdict == AuditVerdict::Unknown) return name + " " + route.judged.doubt + ".";
    if (route.judged.verdict == AuditVerdict::Matches)
        return fmt::format("{} matches. A distance of {} or more would have been found four times in five.",
                           name, distance_text(route.judged.detectable));
    return std::string(trim(fmt::format("{} differs (p = {:.2g}). {} {}", name, route.judged.p.value_or(1),
                                        faults.at(route.fault), route.evidence)));
}

std::string example_sentence(const RouteAudit& route) {
    std::string marked;
    for (const AuditedToken& token : route.example)
        marked += token.gap > 0 ? "⟦" + token.text + "⟧" : token.text;
    return fmt::format(
        "Its furthest reply, to {}, with each token in brackets that the reference would not have chosen: {}",
        in_quotes(route.example_prompt), in_quotes(marked, 400));
}

OrderedJson route_audit_json(const RouteAudit& route) {
    const auto number = [](std::optional<double> value) {
        return value ? OrderedJson(*value) : OrderedJson();
    };
    OrderedJson rivals = OrderedJson::array(), tokens = OrderedJson::array();
    for (const RivalResult& each : route.rivals)
        rivals.push_back({{"name", each.name}, {"distance", each.distance}});
    for (const AuditedToken& each : route.example) tokens.push_back({{"text", each.text}, {"gap", each.gap}});
    return {{"name", route.name},
            {"verdict", name_of(route.judged.verdict)},
            {"fault", route.fault.empty() ? OrderedJson() : OrderedJson(route.fault)},
            {"tokens", route.tokens},
            {"forks", route.forks},
            {"distance", number(route.distance)},
            {"honest_distance", number(route.honest_distance)},
            {"detectable_distance", number(route.judged.detectable)},
            {"p", number(route.judged.p)},
            {"reason", audit_sentence(route)},
            {"rivals", rivals},
            {"example", {{"prompt", route.example_prompt}, {"tokens", tokens}}}};
}

}  // namespace

std::string audit_text(const Audit& audit) {
    Table table{{"route", "verdict", "fault", "tokens", "forks", "distance", "honest"}};
    std::string findings;
    for (const RouteAudit& route : audit.routes) {
        table.push_back({printable(route.name), name_of(route.judged.verdict), route.fault,
                         std::to_string(route.tokens), std::to_string(route.forks),
                         distance_text(route.distance), distance_text(route.honest_distance)});
        findings += paragraph("- " + audit_sentence(route), 0, 2);
        if (route.judged.verdict == AuditVerdict::Differs) findings += paragraph(example_sentence(route), 2);
    }
    const std::string method = fmt::format(
        "The distance is how much likelier the reference {} found its own choice, in nats a token. Honest "
        "noise is that of {}. A route differs if it lies over {} times as far off, with a false alarm rate "
        "of at most {} for the whole audit.",
        printable(audit.reference), audit.honest.empty() ? "its standard kernels" : printable(audit.honest),
        honest_allowance, percent(audit_false_alarm));
    return format_table(table, 0, 3) + "\n" + findings + "\n" + paragraph(method, 0);
}

std::string audit_json(const Audit& audit) {
    OrderedJson routes = OrderedJson::array();
    for (const RouteAudit& route : audit.routes) routes.push_back(route_audit_json(route));
    const OrderedJson honest = audit.honest.empty() ? OrderedJson() : OrderedJson(audit.honest);
    return dump(OrderedJson{{"schema", 1},
                            {"run", audit.run_path},
                            {"audit",
                             {{"reference", audit.reference},
                              {"honest", honest},
                              {"verdict", name_of(audit.verdict())},
                              {"routes", routes}}}}) +
           "\n";
}

}  // namespace isoprobe
