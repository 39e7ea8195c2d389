// The guard's answer and a verification, as text and as JSON. The JSON keys are a contract.
#pragma once

#include <string>

#include "engine/guard/guard.h"
#include "engine/receipts/verify.h"

namespace isoprobe {

/// What the test was, what it bounds, and any drift, as sentences.
Names guard_details(const GuardAnswer& answer);
/// Empty unless a check of the budget did not hold.
std::string budget_sentence(const GuardAnswer& answer);
std::string guard_text(const GuardAnswer& answer);
std::string guard_json(const GuardAnswer& answer);

std::string intact_sentence(const Verification& verification);
std::string trust_sentence(const Verification& verification);
std::string verification_text(const Verification& verification);
std::string verification_json(const Verification& verification);

std::string files_json(const Names& files);

}  // namespace isoprobe
