#include "tests/fuzz/reportable.h"

#include "engine/analysis/changes/comparison.h"
#include "engine/report/document/calibration_report.h"
#include "engine/report/document/comparison_report.h"
#include "engine/report/formats/ci_reports.h"
#include "engine/report/formats/json_report.h"
#include "engine/report/formats/text_report.h"
#include "tests/fuzz/target.h"

namespace isoprobe::fuzz {

// The permutation tests take most of the time, so only one input in eight gets them.
void require_reportable(const Run& run, std::string_view input) {
    const bool in_full = input.size() % 8 == 0;
    const Analysis analysis = analyse(run, in_full ? Depth::Full : Depth::Live);
    require(is_safe_to_print(text_report(analysis) + full_report(analysis)), "a report is safe to print");
    require(
        is_safe_to_print(calibration_report(analysis, in_full ? weigh_gates(run, analysis) : std::nullopt)),
        "a calibration is safe to print");
    for (const auto report : {json_report, csv_report, markdown_report, junit_report}) report(analysis);
    if (!in_full || run.design.is_sequential()) return;
    const Comparison with_itself = compare(run, run);
    require(with_itself.verdict() != Verdict::Fail, "no run is a regression on itself");
    require(is_safe_to_print(comparison_text(with_itself)), "a comparison is safe to print");
}

}  // namespace isoprobe::fuzz
