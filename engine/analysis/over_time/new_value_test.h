#pragma once

#include <optional>
#include <vector>

#include "engine/analysis/over_time/value_counts.h"

namespace isoprobe {

/// Notices a value that was rare or unknown, and now comes again and again. It uses Fisher's exact test.
class NewValueTest {
public:
    /// If this value completes the evidence, the place at which it began to come.
    std::optional<std::size_t> take(std::uint64_t value, std::size_t place);
    /// All but the latest few.
    const ValueCounts& earlier() const { return earlier_; }

private:
    ValueCounts earlier_;
    std::vector<std::pair<std::uint64_t, std::size_t>> latest_;  // each with its place
};

}  // namespace isoprobe
