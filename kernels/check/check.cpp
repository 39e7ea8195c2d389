#include "kernels/check/check.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

#include "kernels/model/scalar.h"

namespace isoprobe::kernels {

const char* name_of(CheckResult result) {
    if (result == CheckResult::Skipped) return "skipped";
    return result == CheckResult::Pass ? "pass" : "fail";
}

Check compare_bits(std::string name, std::span<const float> expected, std::span<const float> actual) {
    if (expected.size() != actual.size()) return {std::move(name), CheckResult::Fail, "the sizes differ"};
    std::ostringstream first;
    std::size_t differing = 0;
    for (std::size_t i = 0; i < expected.size(); ++i) {
        if (OneLane::bits(expected[i]) == OneLane::bits(actual[i]) && !std::isnan(actual[i])) continue;
        if (differing++ == 0)
            first << std::setprecision(9) << i << ": " << actual[i] << " for " << expected[i];
    }
    const std::string values = std::to_string(expected.size()) + " values";
    if (differing == 0) return {std::move(name), CheckResult::Pass, values + " equal in every bit"};
    return {std::move(name), CheckResult::Fail,
            std::to_string(differing) + " of " + values + " differ, first at " + first.str()};
}

Check compare_closely(std::string name, std::span<const float> expected, std::span<const float> actual,
                      double tolerance) {
    if (expected.size() != actual.size()) return {std::move(name), CheckResult::Fail, "the sizes differ"};
    double error = 0;
    double size = 0;
    for (std::size_t i = 0; i < expected.size(); ++i) {
        error += std::pow(actual[i] - expected[i], 2);
        size += std::pow(expected[i], 2);
    }
    const double relative = std::sqrt(error / size);
    return {std::move(name), relative < tolerance ? CheckResult::Pass : CheckResult::Fail,
            "relative error " + std::to_string(relative)};
}

bool all_passed(const std::vector<Check>& checks) {
    return std::ranges::none_of(checks, [](const Check& check) { return check.result == CheckResult::Fail; });
}

std::string format_checks(const std::vector<Check>& checks) {
    std::ostringstream text;
    for (const Check& check : checks) {
        text << std::left << std::setw(8) << name_of(check.result) << check.name << ": " << check.detail
             << '\n';
    }
    return text.str();
}

}  // namespace isoprobe::kernels
