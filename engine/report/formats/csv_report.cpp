#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/report/document/wording.h"
#include "engine/report/formats/ci_reports.h"
#include "engine/report/formats/csv_text.h"

namespace isoprobe {

std::string csv_report(const Analysis& analysis) {
    const Suite& suite = *analysis.suite;
    std::string csv = "eval,route,case,expected,replies,passes,variant,count,output,gate\r\n";
    for (const EvalResult& result : analysis.evals) {
        const Eval& eval = suite.evals[result.eval];
        const std::string gate = lower_case(verdict_line(result.gate.verdict, suite, result.eval));
        for (std::size_t column = 0; column < result.routes.size(); ++column) {
            for (std::size_t index = 0; index < result.cases.size(); ++index) {
                const CaseResult& each = result.cases[index];
                const CaseOnRoute& cell = each.routes[column];
                const std::string start = fmt::format(
                    "{},{},{},{},{},{},", csv_cell(eval.name),
                    csv_cell(suite.routes[result.routes[column].route].name),
                    csv_cell(eval.cases[index].name), csv_cell(eval.cases[index].expected.value_or("")),
                    cell.ok, cell.scored > 0 ? std::to_string(cell.passes) : "");
                if (cell.variants == 0) csv += start + ",,," + gate + "\r\n";
                for (std::size_t variant = 0; variant < each.variants.size(); ++variant) {
                    const int count = each.variants[variant].counts[column];
                    if (count > 0)
                        csv += fmt::format("{}{},{},{},{}\r\n", start, variant_label(variant), count,
                                           csv_cell(each.variants[variant].compared), gate);
                }
            }
        }
    }
    return csv;
}

}  // namespace isoprobe
