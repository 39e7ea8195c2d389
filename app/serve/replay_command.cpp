#include "app/serve/replay_command.h"

#include <fmt/format.h>

#include <iostream>
#include <set>

#include "app/serve/status.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/runner/serving/replay.h"

namespace isoprobe::runner {
namespace {

constexpr std::array result_names{"equal", "differs", "unverifiable"};

OrderedJson verdict_as_json(const ReplayVerdict& verdict) {
    OrderedJson difference;
    if (const auto& first = verdict.first_difference) {
        const auto value = [&](double number) {
            return first->what == "token" ? OrderedJson(static_cast<Token>(number)) : OrderedJson(number);
        };
        difference = {{"index", first->index},
                      {"recorded", value(first->recorded)},
                      {"computed", value(first->computed)},
                      {"what", first->what}};
    }
    return {{"result", result_names[verdict.result]},
            {"tokens", verdict.tokens},
            {"first_difference", difference},
            {"reason", verdict.reason}};
}

}  // namespace

int replay_command(ModelOptions options, bool json) {
    constexpr const char* remedy = R"(Give one {"request": ..., "response": ...} object on each line)";
    options.backend.kernels = "replay";
    StatusReporter status(false);
    LoadedModel model(options, std::bind_front(&StatusReporter::downloading, &status));
    Replayer replayer(model);
    std::set<ReplayVerdict::Result> results;
    Location where{"stdin", 0};
    for (std::string line; std::getline(std::cin, line);) {
        ++where.line;
        if (trim(line).empty()) continue;
        const Json record = parse_json(line, where, remedy);
        if (!record.contains("request") || !record.contains("response"))
            throw InputError(where, "a request or a response is missing", remedy);
        const ReplayVerdict verdict = replayer.replay(record["request"], record["response"]);
        results.insert(verdict.result);
        std::cout << (json ? dump(verdict_as_json(verdict))
                           : fmt::format("{}: {}: {}", where.line, result_names[verdict.result],
                                         verdict.reason))
                  << std::endl;
    }
    if (results.empty()) throw InputError({"stdin"}, "there is nothing to replay", remedy);
    if (results.contains(ReplayVerdict::Differs)) return ExitFailed;
    return results.contains(ReplayVerdict::Unverifiable) ? ExitInconclusive : ExitDone;
}

}  // namespace isoprobe::runner
