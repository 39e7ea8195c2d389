#include "app/serve/trace_command.h"

#include <fmt/format.h>

#include <iostream>

#include "app/serve/status.h"
#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/runner/serving/api_request.h"

namespace isoprobe::runner {
namespace {

using kernels::OperationGap;

Json request_to_trace(const TraceFlags& flags) {
    if (flags.request_path.empty()) return nullptr;
    constexpr const char* remedy = R"(Give a request body, with "messages" or "prompt")";
    const Json request = parse_json(read_text_file(flags.request_path), {flags.request_path, 1}, remedy);
    for (const char* key : {"messages", "prompt"}) {
        if (!member(request, key).is_null()) return {{key, request[key]}};
    }
    throw InputError({flags.request_path}, "it holds no prompt", remedy);
}

std::vector<Token> tokens_to_trace(Json request, const std::string& prompt, const LoadedModel& model) try {
    if (request.is_null() && model.chat_template.problem().empty())
        request["messages"].push_back({{"role", "user"}, {"content", prompt}});
    if (request.is_null()) request["prompt"] = prompt;
    const Endpoint endpoint = request.contains("messages") ? Endpoint::Chat : Endpoint::Completions;
    request["max_tokens"] = 1;
    return parse_api_request(endpoint, dump(request), model, {}).prompt;
} catch (const BadRequest& error) {
    throw InputError(fmt::format("the request cannot be traced: {}.", error.what()));
}

const OperationGap& first_gap(const kernels::PassGaps& pass) {
    return *std::ranges::find_if(pass.operations, [](const OperationGap& gap) { return gap.differing > 0; });
}

OrderedJson gap_json(const OperationGap& gap) {
    return {{"layer", gap.layer},         {"operation", gap.operation}, {"values", gap.values},
            {"differing", gap.differing}, {"ulps", gap.most_ulps},      {"largest", gap.largest},
            {"relative", gap.relative}};
}

void add_findings(const kernels::BatchTrace& trace, const LoadedModel& model, OrderedJson& report) {
    report["operations_compared"] = trace.operations_compared;
    report["identical"] = !trace.first;
    report["first_difference"] = nullptr;
    report["growth"] = OrderedJson::array();
    report["tokens"] = OrderedJson::array();
    if (trace.first) {
        report["first_difference"] = gap_json(first_gap(*trace.first));
        report["first_difference"]["position"] = trace.first->position;
    }
    if (trace.growth) {
        for (const OperationGap& gap : trace.growth->operations) report["growth"].push_back(gap_json(gap));
    }
    for (const kernels::TokenGap& token : trace.tokens) {
        report["tokens"].push_back({{"alone", model.tokenizer.bytes_of(token.alone)},
                                    {"batched", model.tokenizer.bytes_of(token.batched)},
                                    {"flipped", token.alone != token.batched},
                                    {"margin", token.margin},
                                    {"logits", gap_json(token.logits)}});
    }
}

std::string findings_text(const kernels::BatchTrace& trace, const LoadedModel& model) {
    if (!trace.first)
        return fmt::format("No bit differs in the results of {} operations.\n", trace.operations_compared);
    const auto place = [&](const OperationGap& gap) {
        const bool in_layer = gap.layer >= 0 && gap.layer < model.config.shape.layers;
        return in_layer ? fmt::format("layer {}, {}", gap.layer, gap.operation) : gap.operation;
    };
    const OperationGap& first = first_gap(*trace.first);
    std::string text = fmt::format(
        "Bits first differ in {}, in the pass up to position {}: {} of {} values, by up to {}.\n\n"
        "{:<34}{:>10}{:>16}\n",
        place(first), trace.first->position, first.differing, first.values, counted(first.most_ulps, "ULP"),
        "after", "differing", "relative error");
    for (const OperationGap& gap : trace.growth.value_or(kernels::PassGaps()).operations) {
        const bool ends_a_layer = gap.operation == "down matmul" || gap.operation == "experts' matmul";
        if (gap.differing == 0 || (!ends_a_layer && gap.operation != "logits")) continue;
        text += fmt::format("{:<34}{:>9.1f}%{:>16.1e}\n", place(gap),
                            100.0 * double(gap.differing) / double(gap.values), gap.relative);
    }
    text += fmt::format("\n{:<24}{:>20}{:>16}\n", "token", "logits moved by", "top two apart");
    for (const kernels::TokenGap& token : trace.tokens) {
        const auto shown = [&](Token id) { return in_quotes(repair_utf8(model.tokenizer.bytes_of(id)), 20); };
        text += fmt::format("{:<24}{:>20.2g}{:>16.2g}{}\n", shown(token.alone), token.logits.largest,
                            token.margin,
                            token.alone == token.batched ? "" : "  in the batch: " + shown(token.batched));
    }
    return text;
}

}  // namespace

int trace_command(const ModelOptions& options, TraceFlags flags, bool json) {
    if (options.model.empty())
        throw InputError("no model is named. Pass --model ID or --model DIR; see --help.");
    const Json request = request_to_trace(flags);
    StatusReporter status(false);
    const LoadedModel model(options, std::bind_front(&StatusReporter::downloading, &status));
    const std::vector<Token> prompt = tokens_to_trace(request, flags.prompt, model);
    flags.options.stop_tokens = model.config.stop_tokens;
    kernels::BatchTrace trace;
    try {
        trace = kernels::trace_batching(*model.model, prompt, flags.options);
    } catch (const std::invalid_argument& error) {
        throw InputError(fmt::format(
            "{}. Lower --neighbours, or raise --max-batch, --batch-tokens or --cache-tokens.", error.what()));
    }
    if (json) {
        OrderedJson report{{"schema", 1},
                           {"model", model.name},
                           {"fingerprint", model.fingerprint},
                           {"kernels", options.backend.kernels},
                           {"layers", model.config.shape.layers},
                           {"prompt_tokens", prompt.size()},
                           {"neighbours", flags.options.neighbours}};
        add_findings(trace, model, report);
        std::cout << dump(report) << '\n';
    } else {
        std::cout << fmt::format("{}, {} kernels: {} and {} more, alone and beside {}.\n{}", model.name,
                                 options.backend.kernels, counted(std::ssize(prompt), "prompt token"),
                                 trace.tokens.size(), counted(flags.options.neighbours, "other request"),
                                 findings_text(trace, model));
    }
    return ExitDone;
}

}  // namespace isoprobe::runner
