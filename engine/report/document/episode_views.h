// One case's episodes: as a tree, and two of them side by side.
#pragma once

#include "engine/analysis/episodes/episode_tree.h"
#include "engine/report/document/styled_text.h"
#include "engine/workflows/redaction.h"

namespace isoprobe {

/// A stretch of turns that some episodes share.
struct BranchRow {
    int depth = 0;
    std::string turns;    ///< "0–2"
    std::string steps;    ///< who forked, and what was done or said
    std::string count;    ///< of episodes
    std::string outcome;  ///< "7 right, 1 crashed"
    Tone tone = tone::ink;
    std::string meaning;
    std::size_t episode = 0;  ///< one of them, by its place in `episodes_of`

    bool operator==(const BranchRow&) const = default;
};
/// Each row comes before those of its branches. None if the case has no episode.
std::vector<BranchRow> branch_rows(const Run& run, int eval, int case_index, Texts texts);

/// "eu, rollout 3: 4 turns, right".
std::string episode_title(const Run& run, int eval, const EpisodeRef& episode);

/// A row for each turn, and one for the answers. It reads the run file, and throws InputError.
std::vector<std::array<StyledText, 2>> side_by_side(const Run& run, int eval, int case_index,
                                                    const std::array<EpisodeRef, 2>& episodes);

}  // namespace isoprobe
