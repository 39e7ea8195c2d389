#include "engine/report/document/audit_report.h"

#include <fmt/format.h>
#include <algorithm>

#include "engine/analysis/audit/audit_verdict.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/report/document/text_layout.h"

namespace isoprobe {
namespace {

std::string distance_text(std::optional<double> distance) {
    return distance ? fmt::format("{:.4f}", *distance) : "–";
}

Table audit_table(const Audit& audit) {
    Table table{{"route", "verdict", "fault", "tokens", "forks", "distance", "honest"}};
    for (const RouteAudit& route : audit.routes)
        table.push_back({printable(route.name), printable(route.verdict), printable(route.fault),
                         std::to_string(route.tokens), std::to_string(route.forks),
                         distance_text(route.distance), distance_text(route.honest_distance)});
    return table;
}

std::string audit_method(const Audit& audit) {
    return fmt::format(
        "The distance is how much likelier the reference {} found its own choice, in nats a token. Honest "
        "noise is that of {}. A route differs if it lies over {} times as far off, with a false alarm rate "
        "of at most {} for the whole audit.",
        printable(audit.reference), audit.honest.empty() ? "its standard kernels" : printable(audit.honest),
        honest_allowance, percent(audit_false_alarm));
}

std::string example_in_brackets(const AuditExample& example) {
    std::string marked;
    for (const AuditedToken& token : example.tokens)
        marked += token.gap > 0 ? "⟦" + token.text + "⟧" : token.text;
    return fmt::format(
        "Its furthest reply, to {}, with each token in brackets that the reference would not have chosen: {}",
        in_quotes(example.prompt), in_quotes(marked, 400));
}

void write_example_in_colours(StyledText& text, const AuditExample& example) {
    text.remark("Its furthest reply, to " + in_quotes(example.prompt) +
                ". The redder a token, the more the reference preferred another.");
    text.paragraph(4);
    for (const AuditedToken& token : example.tokens) {
        TextStyle style{.monospace = true};
        if (token.gap > 0)
            style = {.background = tone::of_gap(token.gap),
                     .monospace = true,
                     .tip = fmt::format("The reference's own choice was {:.2g} nats likelier.", token.gap),
                     .underlined = true};
        text.write(token.text, style);
    }
}

}  // namespace

ReportSection audit_section(const Audit* audit, ForkMarks marks) {
    ReportSection section{"Audit"};
    if (audit == nullptr) return section;
    section.body.add_table({.rows = audit_table(*audit), .left_columns = 3});
    for (const RouteAudit& route : audit->routes) {
        section.body.add_paragraph(printable(route.reason, 1000));
        if (!route.differs() || route.example.tokens.empty()) continue;
        if (marks == ForkMarks::Colours) {
            write_example_in_colours(section.body, route.example);
        } else {
            section.body.add_paragraph(example_in_brackets(route.example), 1);
        }
    }
    section.body.remark(audit_method(*audit));
    return section;
}

ReportSection audit_slide(const Audit& audit) {
    ReportSection slide{"How large", audit_summary(audit)};
    slide.body.add_table({.rows = audit_table(audit), .left_columns = 3});
    slide.body.remark(audit_method(audit));
    return slide;
}

std::string audit_summary(const Audit& audit) {
    std::vector<std::string> findings;
    for (const RouteAudit& route : audit.routes) {
        const std::string finding =
            route.verdict == audit_verdict::unknown ? "could not be judged" : route.verdict;
        findings.push_back(route.name + " " + finding +
                           (route.fault.empty() ? "" : " (" + route.fault + ")"));
    }
    return printable("In an audit against " + audit.reference + ", " + list_in_words(findings), 400) + ".";
}

std::string audit_finding(const Audit& audit) {
    const auto worst = std::ranges::max_element(audit.routes, {}, [](const RouteAudit& route) {
        return std::pair(route.differs(), route.verdict != audit_verdict::matches);
    });
    return worst == audit.routes.end() ? "No route was audited." : printable(worst->reason, 400);
}

std::string audit_text(const Audit& audit) {
    std::string findings;
    for (const RouteAudit& route : audit.routes) {
        findings += paragraph("- " + printable(route.reason, 1000), 0, 2);
        if (route.differs()) findings += paragraph(example_in_brackets(route.example), 2);
    }
    return format_table(audit_table(audit), 0, 3) + "\n" + findings + "\n" +
           paragraph(audit_method(audit), 0);
}

OrderedJson audit_json(const Audit& audit) {
    OrderedJson json = encode_audit(audit);
    json["verdict"] = name_of(verdict_of(audit));
    return json;
}

}  // namespace isoprobe
