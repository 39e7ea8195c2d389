#pragma once

#include <string>
#include <vector>

#include "engine/analysis/variance/cache_forecast.h"
#include "engine/report/document/document.h"

namespace isoprobe {

/// "real difference", "no difference found" and so on.
std::string pair_verdict(const EvalResult& result, const RoutePair& pair);
/// The same in a sentence.
std::string pair_sentence(const Suite& suite, const EvalResult& result, const RoutePair& pair);
std::vector<std::string> cache_sentences(const Suite& suite, const CacheForecast& cache);

/// Each pair of routes, and the misses of a cache.
ReportSection routing_section(const Analysis& analysis, const EvalResult& result);

}  // namespace isoprobe
