#pragma once

#include <QDialog>

#include "engine/analysis/episodes/episode_tree.h"
#include "widgets/state/jobs.h"

class QComboBox;

namespace isoprobe {

class PlainDocument;

/// Two episodes of a case, turn by turn.
class EpisodesDialog : public QDialog {
public:
    /// `first_shown` are places in `episodes_of`.
    EpisodesDialog(std::shared_ptr<const Run> run, int eval, int case_index,
                   std::array<std::size_t, 2> first_shown, QWidget* parent);

private:
    void load();

    std::shared_ptr<const Run> run_;
    int eval_, case_index_;
    std::vector<EpisodeRef> episodes_;
    std::array<QComboBox*, 2> choices_;
    PlainDocument* text_;
    Jobs jobs_;
};

}  // namespace isoprobe
