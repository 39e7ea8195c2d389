#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/report/ci_reports.h"
#include "engine/report/tables.h"
#include "engine/report/wording.h"

namespace isoprobe {
namespace {

/// XML 1.0 cannot hold controls or the two non-characters at all, even escaped.
std::string xml_text(std::string_view text) {
    std::string escaped = printable(text, 4000);
    for (const auto& [from, to] : {std::pair{"&", "&amp;"},
                                   {"<", "&lt;"},
                                   {">", "&gt;"},
                                   {"\"", "&quot;"},
                                   {"\ufffe", "\ufffd"},
                                   {"\uffff", "\ufffd"}}) {
        escaped = replace_all(escaped, from, to);
    }
    return escaped;
}

struct JunitCase {
    std::string name;
    Verdict verdict;
    std::string message;
    std::vector<std::string> output;
};

std::vector<JunitCase> junit_cases(const Suite& suite, const EvalResult& result) {
    std::vector<JunitCase> cases;
    for (std::size_t column = 0; column < result.routes.size(); ++column) {
        const RouteResult& route = result.routes[column];
        JunitCase& added = cases.emplace_back(JunitCase{suite.routes[route.route].name, route.verdict,
                                                        join(route.reasons, "; "),
                                                        route_notes(suite.evals[result.eval], route)});
        added.output.insert(
            added.output.begin(),
            fmt::format("pass rate {}; {}", percent(route.pass_rate.mean), route_state(result, route)));
        for (const Cause& cause : result.causes) {
            if (std::ranges::count(cause.routes, route.route) > 0)
                added.output.push_back(cause_heading(suite, cause) + ". " + cause.evidence);
        }
        for (const std::size_t index : most_split_cases(result, 5)) {
            const std::vector<Variant>& variants = result.cases[index].variants;
            const auto other =
                std::find_if(variants.begin() + 1, variants.end(),
                             [&](const Variant& variant) { return variant.counts[column] > 0; });
            if (other != variants.end())
                added.output.push_back(fmt::format("case {}: {}", suite.evals[result.eval].cases[index].name,
                                                   variant_summary(variants, other - variants.begin())));
        }
    }
    if (suite.determinism.required)
        cases.push_back({"determinism",
                         result.gate.determinism,
                         sameness_sentence(suite, result),
                         {bound_sentence(result)}});
    return cases;
}

}  // namespace

std::string junit_report(const Analysis& analysis) {
    const Suite& suite = *analysis.suite;
    std::string xml = fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"{}\">\n",
                                  xml_text(suite.function));
    for (const EvalResult& result : analysis.evals) {
        const std::vector<JunitCase> cases = junit_cases(suite, result);
        const std::string name = xml_text(suite.function + "." + suite.evals[result.eval].name);
        const std::size_t skipped = analysis.untested_fallbacks.size();
        xml += fmt::format(
            "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n", name,
            cases.size() + skipped, std::ranges::count(cases, Verdict::Fail, &JunitCase::verdict),
            std::ranges::count(cases, Verdict::Inconclusive, &JunitCase::verdict), skipped);
        for (const JunitCase& each : cases) {
            xml += fmt::format("    <testcase classname=\"{}\" name=\"{}\">\n", name, xml_text(each.name));
            if (each.verdict >= Verdict::Inconclusive)
                xml +=
                    fmt::format("      <{} message=\"{}\"/>\n",
                                each.verdict == Verdict::Fail ? "failure" : "error", xml_text(each.message));
            xml += "      <system-out>";
            for (const std::string& line : each.output) xml += xml_text(line) + "\n";
            xml += "</system-out>\n    </testcase>\n";
        }
        for (const std::string& route : route_names(suite, analysis.untested_fallbacks)) {
            xml += fmt::format(
                "    <testcase classname=\"{}\" name=\"{}\"><skipped message=\"a fallback; pass "
                "--eval-fallbacks\"/></testcase>\n",
                name, xml_text(route));
        }
        if (const std::vector<std::string> notes = run_notes(analysis); !notes.empty())
            xml += "    <system-out>" + xml_text(join(notes, " ")) + "</system-out>\n";
        xml += "  </testsuite>\n";
    }
    return xml + "</testsuites>\n";
}

}  // namespace isoprobe
