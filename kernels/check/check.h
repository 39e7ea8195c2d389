#pragma once

#include <span>
#include <string>
#include <vector>

namespace isoprobe::kernels {

enum class CheckResult { Pass, Fail, Skipped };

struct Check {
    std::string name;
    CheckResult result;
    std::string detail;
};

const char* name_of(CheckResult result);

/// Passes if the two are equal in every bit; otherwise says how many differ, and the first.
Check compare_bits(std::string name, std::span<const float> expected, std::span<const float> actual);
/// Passes if the norm of the difference is under `tolerance` times that of `expected`.
Check compare_closely(std::string name, std::span<const float> expected, std::span<const float> actual,
                      double tolerance);

bool all_passed(const std::vector<Check>& checks);
std::string format_checks(const std::vector<Check>& checks);

}  // namespace isoprobe::kernels
