// One machine's share of a run. Run files record only "2/3", so how the shares are cut may never change.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/suite/suite.h"

namespace isoprobe {

inline constexpr int most_shards = 10'000;

/// Each eval's requests, rollout after rollout, are cut into `count` even stretches. Cutting by case instead
/// would hide any difference between machines, and would spread each rollout over all their hours.
struct Shard {
    int number = 1;  ///< from 1
    int count = 1;

    bool holds(const Eval& eval, int case_index, int rollout) const;
    /// How many of the eval's requests it sends to each route.
    std::int64_t size(const Eval& eval) const;
    /// "2/3".
    std::string text() const;
    /// "shard 2 of 3".
    std::string in_words() const;
    bool operator==(const Shard&) const = default;
};

/// Nothing unless it reads I/N, with 1 ≤ I ≤ N ≤ `most_shards`.
std::optional<Shard> parse_shard(std::string_view text);
/// Throws InputError if the suite is too small to give every shard a request.
void require_divisible(const Suite& suite, const Shard& shard);

}  // namespace isoprobe
