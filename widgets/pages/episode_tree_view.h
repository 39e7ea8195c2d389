#pragma once

#include <QTreeWidget>

#include "engine/report/document/episode_views.h"

namespace isoprobe {

/// A case's episodes, branching at each fork.
class EpisodeTreeView : public QTreeWidget {
public:
    EpisodeTreeView();

    /// Rows that have not changed keep their selection.
    void show_rows(std::vector<BranchRow> rows);
    /// One episode of the usual branch, and one of the selected branch or else of the first that departs from
    /// it.
    std::array<std::size_t, 2> episodes_to_compare() const;

private:
    void changeEvent(QEvent* event) override;
    void fill();

    std::vector<BranchRow> rows_;
};

}  // namespace isoprobe
