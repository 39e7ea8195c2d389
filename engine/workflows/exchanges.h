// The bytes that went to a route and came back, as a run file holds them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// One attempt at one case.
struct RecordedExchange {
    std::int64_t observation = 0;
    int route = 0;
    int rollout = 0;
    int attempt = 1;
    std::string status;
    int http_status = 0;
    std::int64_t started_us = 0;
    std::int64_t duration_us = 0;
    Attributes served;
    std::optional<int> call;             ///< its number, if it is a turn of an episode
    std::optional<std::size_t> variant;  ///< among the case's
};

/// Failed attempts too, by route and then rollout. Throws InputError.
std::vector<RecordedExchange> read_exchanges(const Analysis& analysis, int eval, int case_index);

/// Each is empty where the run has none.
struct RawExchange {
    std::string request, response_headers, response, output, error;
};
RawExchange read_raw_exchange(const std::string& run_path, std::int64_t observation);

}  // namespace isoprobe
