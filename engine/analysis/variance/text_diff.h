#pragma once

#include <string_view>
#include <vector>

namespace isoprobe {

struct DiffPiece {
    enum class Kind { Same, Removed, Added };
    Kind kind;
    std::string_view text;

    bool operator==(const DiffPiece&) const = default;
};

/// Word by word; each white-space character counts as a word. `Same` and `Removed` pieces spell `before`,
/// and `Same` and `Added` spell `after`. Where the texts differ over thousands of words, that whole stretch
/// is one change.
std::vector<DiffPiece> diff_words(std::string_view before, std::string_view after);

}  // namespace isoprobe
