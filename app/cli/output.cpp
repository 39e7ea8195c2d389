#include "app/cli/output.h"

#include <iostream>

#include "engine/base/error.h"
#include "engine/report/document/calibration_report.h"
#include "engine/report/formats/ci_reports.h"
#include "engine/report/formats/json_report.h"
#include "engine/report/formats/text_report.h"
#include "engine/store/run_reader.h"

namespace isoprobe::cli {

void print(const std::string& text) {
    if (!(std::cout << text << std::flush) && errno != EPIPE)
        throw std::runtime_error("the report cannot be written to stdout");
}

void add_format_flag(const Command& command, std::string& format) {
    command
        .text("--format,--report", format,
              "How to print it; text is short, full has everything, and variance gives the recommended gate")
        .one_of({"text", "full", "json", "csv", "markdown", "junit", "variance"})
        .excludes("--json");
}

void print_report(const Analysis& analysis, const std::string& format) {
    static const std::map<std::string, std::string (*)(const Analysis&)> renderers{
        {"text", text_report},        {"full", full_report},         {"json", json_report},
        {"csv", csv_report},          {"markdown", markdown_report}, {"junit", junit_report},
        {"variance", variance_report}};
    // A sequential run has no variance to report.
    print(renderers.at(format == "variance" && analysis.design.is_sequential() ? "text" : format)(analysis));
}

Analysis print_report(const std::string& run_path, const std::string& format) {
    Analysis analysis = analyse(RunReader(run_path, RedactedCopy::Accepted).run());
    print_report(analysis, format);
    return analysis;
}

int exit_code(Verdict verdict) {
    if (verdict == Verdict::Fail) return ExitFailed;
    return verdict == Verdict::Inconclusive ? ExitInconclusive : ExitDone;
}

}  // namespace isoprobe::cli
