#include "engine/report/document/cost_text.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/report/document/setup_reports.h"
#include "engine/workflows/signed_probe.h"

namespace isoprobe {

std::string cost_of_running(const Suite& suite) try {
    const auto sentence = [&](bool fallbacks) {
        return spending_sentence(
                   estimate(suite, {.include_fallbacks = fallbacks, .send_canaries = sends_canaries(suite)})
                       .total) +
               ".";
    };
    const bool has_fallbacks = std::ranges::any_of(suite.routes, &Route::fallback);
    return "Run would send " + sentence(false) +
           (has_fallbacks ? " With Run ▸ Include fallbacks: " + sentence(true) : "");
} catch (const InputError& error) {
    return std::string("It cannot run: ") + error.what();
}

}  // namespace isoprobe
