// How a diagnosis lies in a run file: the sizes that it fixed before it began, and the names of its arms.
// The experiments write by it, and the analysis reads by it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace isoprobe {

struct ExperimentSizes {
    int rounds = 0;      ///< of the load, cache and seed experiments
    int background = 0;  ///< requests in flight beside a loaded one

    bool is_reference =
        false;  ///< a healthy route, which is asked only so that the others can be compared with it
    bool has_budget = false;  ///< the suite gates it, which the pilot run does not show

    int temperature_rounds() const { return std::max(8, rounds * 2 / 5); }
    int open_rounds() const { return std::max(6, rounds / 5); }
    int routing_replies() const { return 4 * rounds; }
};

struct DiagnosisDesign {
    std::vector<ExperimentSizes> sizes;  ///< by route
    std::int64_t budget = 0;             ///< of requests, retries included
};

inline constexpr const char* diagnosis_meta_key = "diagnosis";
std::string encode_design(const DiagnosisDesign& design);
/// Throws std::exception on anything else.
DiagnosisDesign decode_design(std::string_view encoded);

inline constexpr int warm_up_repeats = 5;

/// An observation's `rollout` is its round. An arm that has several requests in a round numbers them.
namespace arms {
inline constexpr const char* check_logprobs = "check-logprobs";
inline constexpr const char* check_temperature = "check-temperature";
inline constexpr const char* check_seed = "check-seed";
inline constexpr const char* warm_up = "warm-up";
inline constexpr const char* cache = "cache";  ///< 0 is cold; 1 and 2 repeat it; any later are spacers
inline constexpr const char* alone = "alone";
inline constexpr const char* loaded = "loaded";
inline constexpr const char* drained_background = "drained-filler";
inline constexpr const char* background = "filler";
/// One prompt with a fresh nonce: under load, then alone, then under load again.
inline constexpr const char* cold_loaded = "cold-loaded";
inline constexpr const char* warm_alone = "warm-alone";
inline constexpr const char* warm_loaded = "warm-loaded";
inline constexpr const char* cold_background = "cold-filler";
inline constexpr const char* warm_background = "warm-filler";
inline constexpr const char* routing = "routing";
inline constexpr const char* compared =
    "compared";  ///< replies without load to the cases on which routes differ
inline constexpr const char* greedy = "greedy";
inline constexpr const char* sampled = "sampled";
inline constexpr const char* open_greedy = "open-greedy";
inline constexpr const char* open_sampled = "open-sampled";
inline constexpr const char* seeded = "seeded";
inline constexpr const char* unsampled = "unsampled";
inline constexpr const char* trace = "trace";  ///< its output is that of `isoprobe-serve trace --json`

inline std::string numbered(const std::string& arm, int number) {
    return arm + "/" + std::to_string(number);
}
}  // namespace arms

}  // namespace isoprobe
