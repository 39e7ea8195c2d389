// What is said before a run: its cost, and whether its routes answer.
#pragma once

#include "engine/workflows/doctor.h"
#include "engine/workflows/estimate.h"

namespace isoprobe {

/// Such as "0.021 to 0.052", or "no price".
std::string cost_range(const Spending& spending);
/// Such as "1200 requests, about 52000 prompt tokens and up to 19200 in reply, costing 0.021 to 0.052".
std::string spending_sentence(const Spending& spending);
std::string estimate_text(const Estimate& estimate);
std::string estimate_json(const Estimate& estimate);

std::string machine_text(const std::vector<MachineFact>& facts);
std::string route_check_text(const RouteCheck& check);
std::string checkup_json(const std::vector<MachineFact>& facts, const std::vector<RouteCheck>& checks);

}  // namespace isoprobe
