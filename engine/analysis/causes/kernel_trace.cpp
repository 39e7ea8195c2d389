#include "engine/analysis/causes/experiments.h"
#include "engine/base/json.h"
#include "engine/base/json_numbers.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

OperationDifference read_operation(const Json& gap) {
    return {whole_number_of<int>(gap.at("layer")),
            printable(as_text(gap.at("operation")), 40),
            whole_number_of<std::int64_t>(gap.at("values")),
            whole_number_of<std::int64_t>(gap.at("differing")),
            whole_number_of<std::int64_t>(gap.at("ulps")),
            gap.at("largest"),
            gap.at("relative")};
}

}  // namespace

std::optional<KernelTrace> read_kernel_trace(const RouteTrials& trials) {
    const Outcome* outcome = trials.sent(arms::trace, 0);
    if (outcome == nullptr) return std::nullopt;
    const Run& run = trials.replies().run();
    KernelTrace trace{trials.route(), trials.case_of(arms::trace, 0)};
    if (!outcome->has_output())
        return KernelTrace{trace.route, trace.case_index, "it " + printable(run.texts[outcome->error], 400)};
    try {
        const Json report = try_parse_json(run.texts[outcome->text]).value_or(Json());
        trace.layers = whole_number_of<int>(report.at("layers"));
        trace.neighbours = whole_number_of<int>(report.at("neighbours"));
        trace.operations_compared = whole_number_of<std::int64_t>(report.at("operations_compared"));
        if (!report.at("first_difference").is_null())
            trace.first = read_operation(report["first_difference"]);
        for (const Json& gap : report.at("growth")) trace.growth.push_back(read_operation(gap));
        for (const Json& token : report.at("tokens")) {
            trace.flipped_tokens += int{token.at("flipped") == true};
            trace.largest_logit_move =
                std::max(trace.largest_logit_move, read_operation(token.at("logits")).largest);
        }
    } catch (const Json::exception&) {
        return KernelTrace{trace.route, trace.case_index, "its report cannot be read"};
    }
    return trace;
}

}  // namespace isoprobe
