#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "engine/base/text.h"
#include "engine/report/document/sequential_report.h"
#include "engine/report/document/tables.h"
#include "engine/report/document/wording.h"
#include "engine/report/formats/ci_reports.h"

namespace isoprobe {
namespace {

/// XML 1.0 cannot hold controls or the two non-characters at all, even escaped.
std::string xml_text(std::string_view text) {
    std::string escaped = printable(text, 4000);
    for (const auto& [from, to] : {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}}) {
        escaped = replace_all(escaped, from, to);
    }
    return escaped;
}

struct JunitCase {
    std::string name;
    std::vector<Check> checks;  // with none it is skipped
    std::vector<std::string> output;
    std::string why_skipped;
};

std::vector<std::string> route_output(const Suite& suite, const EvalResult& result, std::size_t column) {
    const RouteResult& route = result.routes[column];
    std::vector<std::string> output = route_notes(suite.evals[result.eval], route);
    const RateKind kind = suite.evals[result.eval].main_rate();
    if (result.sequential) {
        if (route.held_baseline())
            std::ranges::move(rules_out_sentences(suite, result), std::back_inserter(output));
        return output;
    }
    output.insert(output.begin(), fmt::format("{} {}; {}", replace_all(name_of(kind), "_", " "),
                                              percent(route.rate(kind).mean), route_state(result, route)));
    for (const Cause& cause : result.causes) {
        if (cause.concerns(route.route))
            output.push_back(cause_heading(suite, cause) + ". " + cause.evidence);
    }
    for (const std::size_t index : most_split_cases(result, 5)) {
        const std::vector<Variant>& variants = result.cases[index].variants;
        const auto other = std::find_if(variants.begin() + 1, variants.end(),
                                        [&](const Variant& variant) { return variant.counts[column] > 0; });
        if (other != variants.end())
            output.push_back(fmt::format("case {}: {}", suite.evals[result.eval].cases[index].name,
                                         variant_summary(variants, other - variants.begin())));
    }
    return output;
}

/// Each check is in exactly one of them.
std::vector<JunitCase> junit_cases(const Analysis& analysis, const EvalResult& result) {
    const Suite& suite = *analysis.suite;
    const auto budget_of = [&](const std::string& route) {
        return checks_where(result.gate.checks,
                            [&](const Check& check) { return check.route == route && is_of_budget(check); });
    };
    std::vector<JunitCase> cases;
    for (std::size_t column = 0; column < result.routes.size(); ++column) {
        const std::string& route = suite.routes[result.routes[column].route].name;
        cases.push_back({route, budget_of(route), route_output(suite, result, column),
                         suite.determinism.required ? "gated on determinism alone" : "not gated"});
    }
    if (auto checks = checks_where(result.gate.checks, std::not_fn(is_of_budget)); !checks.empty())
        cases.push_back(
            {"determinism", std::move(checks), {agreement_sentence(suite, result), bound_sentence(result)}});
    for (const std::string& route : route_names(suite, analysis.untested_fallbacks))
        cases.push_back({route, budget_of(route), {}, "a fallback; pass --eval-fallbacks"});
    return cases;
}

std::string case_xml(const JunitCase& each, const std::string& suite_name) {
    std::string xml =
        fmt::format("    <testcase classname=\"{}\" name=\"{}\">\n", suite_name, xml_text(each.name));
    const Verdict verdict = verdict_of(each.checks);
    if (verdict == Verdict::None) xml += fmt::format("      <skipped message=\"{}\"/>\n", each.why_skipped);
    // GitLab shows the element's text, and others its attribute.
    if (verdict >= Verdict::Inconclusive)
        xml += fmt::format("      <{0} message=\"{1}\">{1}</{0}>\n",
                           verdict == Verdict::Fail ? "failure" : "error",
                           xml_text(join(reasons_of(each.checks), "; ")));
    xml += "      <system-out>";
    for (const std::string& line : each.output) xml += xml_text(line) + "\n";
    return xml + "</system-out>\n    </testcase>\n";
}

}  // namespace

std::string junit_report(const Analysis& analysis) {
    const Suite& suite = *analysis.suite;
    std::string xml = fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"{}\">\n",
                                  xml_text(suite.function));
    for (const EvalResult& result : analysis.evals) {
        const std::vector<JunitCase> cases = junit_cases(analysis, result);
        const std::string name = xml_text(suite.function + "." + suite.evals[result.eval].name);
        const auto count = [&](Verdict verdict) {
            return std::ranges::count(cases, verdict,
                                      [](const JunitCase& each) { return verdict_of(each.checks); });
        };
        xml += fmt::format(
            "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n", name,
            cases.size(), count(Verdict::Fail), count(Verdict::Inconclusive), count(Verdict::None));
        for (const JunitCase& each : cases) xml += case_xml(each, name);
        if (const std::vector<std::string> notes = run_notes(analysis); !notes.empty())
            xml += "    <system-out>" + xml_text(join(notes, " ")) + "</system-out>\n";
        xml += "  </testsuite>\n";
    }
    return xml + "</testsuites>\n";
}

}  // namespace isoprobe
