#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/model/backend.h"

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

/// Runs a seeded model on `backend` under several kinds of traffic, against the scalar reference's logits.
Check check_against_reference(std::string name, std::unique_ptr<Backend> backend);

/// Checks this machine's kernels with seeded weights.
std::vector<Check> run_selftest();

bool all_passed(const std::vector<Check>& checks);
std::string format_checks(const std::vector<Check>& checks);

}  // namespace isoprobe::kernels
