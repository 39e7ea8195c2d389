#include "app/cli/resumed_flags.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/store/resumed_run.h"

namespace isoprobe::cli {

std::map<std::string, std::string> kept_flags(const SuiteOverrides& overrides) {
    std::map<std::string, std::string> flags;
    const auto keep = [&](const char* name, const auto& value) {
        if (value) flags[name] = fmt::format("{}", *value);
    };
    keep("--dataset", overrides.dataset);
    keep("--rollouts", overrides.rollouts);
    keep("--pass-rate", overrides.pass_rate);
    keep("--agreement", overrides.agreement);
    keep("--threshold", overrides.threshold);
    keep("--limit", overrides.limit);
    return flags;
}

void recall_flags(const std::string& run_path, SuiteOverrides& overrides) {
    const ResumedRun earlier(run_path);
    const auto recall = [&]<class Number>(const char* name, std::optional<Number>& value, double least,
                                          double most) {
        const std::optional<double> kept = parse_number(earlier.meta(name));
        if (!value && kept) value = static_cast<Number>(std::clamp(*kept, least, most));
    };
    if (!overrides.dataset && !earlier.meta("--dataset").empty())
        overrides.dataset = earlier.meta("--dataset");
    recall("--rollouts", overrides.rollouts, 1, most_rollouts);
    recall("--pass-rate", overrides.pass_rate, 0, 1);
    recall("--agreement", overrides.agreement, 0, 1);
    recall("--threshold", overrides.threshold, 0, 1);
    recall("--limit", overrides.limit, 1, 1 << 30);
    overrides.seed = earlier.seed();
}

}  // namespace isoprobe::cli
