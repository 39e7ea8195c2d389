#pragma once

#include <string>
#include <vector>

#include "engine/analysis/variance/cache_forecast.h"

namespace isoprobe {

/// "real difference", "no difference found" and so on.
std::string pair_verdict(const EvalResult& result, const RoutePair& pair);
/// The same in a sentence.
std::string pair_sentence(const Suite& suite, const EvalResult& result, const RoutePair& pair);
std::vector<std::string> cache_sentences(const Suite& suite, const CacheForecast& cache);

/// The text report, with each pair of routes and the cache's misses before its last paragraph.
std::string with_routing_text(const std::string& report, const Analysis& analysis);
/// The JSON report, with `pairs` and `cache` on each line.
std::string with_routing_json(const std::string& report, const Analysis& analysis);

}  // namespace isoprobe
