#pragma once

#include "widgets/parts/panel.h"
#include "widgets/state/selection.h"
#include "widgets/state/session.h"

class QTabBar;

namespace isoprobe {

class EpisodeTreeView;
class PlainDocument;

/// The selected case: its variants, the difference between any two, the tree of its episodes, and the way to
/// its raw requests.
class VariantsPanel : public QWidget {
public:
    VariantsPanel(const Session& session, const Selection& selection);
    void refresh();

private:
    /// The case's variants, and then the baseline's.
    std::vector<std::pair<QString, const Variant*>> outputs() const;
    void offer_outputs();
    void show_view();
    void offer_episodes();
    void compare_episodes();
    void follow_link(const QString& kind, int variant);
    void show_requests(std::optional<std::size_t> variant);

    const Session& session_;
    const Selection& selection_;
    std::optional<int> shown_case_;
    Panel* panel_;
    QTabBar* views_;
    QPushButton* requests_;
    QComboBox* from_;
    QComboBox* to_;
    QToolButton* only_changes_;
    QWidget* diff_controls_;
    PlainDocument* text_;
    EpisodeTreeView* tree_;
    QPushButton* side_by_side_;
};

}  // namespace isoprobe
