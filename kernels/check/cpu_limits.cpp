#include "kernels/check/cpu_limits.h"

#include <algorithm>
#include <cstring>

namespace isoprobe::kernels {
namespace {

constexpr int scans_per_job = 4;
constexpr std::int64_t fmas_per_thread = 3'000'000'000;

}  // namespace

LimitProbes::LimitProbes(const CpuOptions& options, std::size_t bytes)
    : instructions_(*options.instructions),
      pool_(options.threads),
      memory_(bytes),
      words_per_thread_(bytes / sizeof(std::uint32_t) / options.threads / 1024 * 1024) {
    std::memset(memory_.as<char>(), 1, bytes);
}

std::vector<TimedJob> LimitProbes::jobs() {
    std::vector<TimedJob> all{
        [this] { pool_.run(pool_.threads(), [&](int) { instructions_.spin_fmas(fmas_per_thread); }); }};
    for (const int streams : {1, 2, 4, 8}) {
        all.emplace_back([this, streams] {
            pool_.run(pool_.threads(), [&](int part) {
                const std::uint32_t* words = memory_.as<std::uint32_t>() + part * words_per_thread_;
                for (int scan = 0; scan < scans_per_job; ++scan)
                    instructions_.scan(words, words_per_thread_, streams);
            });
        });
    }
    return all;
}

CpuLimits LimitProbes::limits(std::span<const Timing> timings) const {
    const double threads = pool_.threads();
    const double bytes =
        threads * scans_per_job * static_cast<double>(words_per_thread_) * sizeof(std::uint32_t);
    return {bytes / 1e9 / std::ranges::min(timings.subspan(1), {}, &Timing::median).median,
            2 * threads * fmas_per_thread / 1e9 / timings[0].median};
}

}  // namespace isoprobe::kernels
