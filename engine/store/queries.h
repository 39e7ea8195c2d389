// What a `Run` in memory leaves out, looked up in the file when someone asks.
#pragma once

#include "engine/providers/reply.h"
#include "engine/suite/suite.h"

namespace isoprobe {

/// The mean price of a request to one eval, by route. Routes with no price, or no token counts, are left out.
std::map<int, double> mean_request_prices(const std::string& run_path, const Suite& suite, int eval);

/// The bytes of a request for this case, from one that was answered if there is one. Empty if none was sent.
std::optional<std::string> recorded_request(const std::string& run_path, int eval, int route, int case_index);

}  // namespace isoprobe
