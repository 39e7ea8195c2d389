#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/suite/suite.h"

namespace isoprobe {

struct Job {
    int eval = 0;
    int case_index = 0;
    int rollout = 0;

    bool operator==(const Job&) const = default;
};

/// One route's requests: rollout by rollout, each a fresh seeded shuffle of every eval's cases. All routes
/// walk the same order side by side, so that time of day is not mistaken for region.
class Plan {
public:
    Plan(const Suite& suite, std::uint64_t seed);

    std::int64_t size() const { return size_; }
    std::optional<Job> next();

private:
    const Suite& suite_;
    std::uint64_t seed_;
    std::int64_t size_ = 0;
    int next_rollout_ = 0;
    std::vector<Job> left_in_rollout_;
};

}  // namespace isoprobe
