#pragma once

#include "engine/analysis/changes/history.h"
#include "widgets/parts/page.h"
#include "widgets/state/selection.h"
#include "widgets/state/session.h"

class QPushButton;
class QTableWidget;

namespace isoprobe {

class Chart;
class Panel;
class PlainDocument;

/// A function's runs with their trend, and the comparison of two of them.
class HistoryPage : public Page {
    Q_OBJECT
public:
    HistoryPage(Session& session, const Selection& selection);

    void refresh() override;
    QWidget* first_focus() override;

signals:
    void review_requested(const QString& bad_path, const QString& good_path);

private:
    /// Selects the first breach, or else the newest run.
    void show_history(History history);
    void show_trend();
    /// The older may be empty, and both are if nothing is selected.
    OldAndNew<QString> selected() const;
    void compare_selected();
    void show_comparison(const Comparison& comparison);

    Session& session_;
    const Selection& selection_;
    std::weak_ptr<const Analysis> loaded_for_;
    History history_;
    QTableWidget* runs_;
    Chart* trend_;
    Chart* chart_;
    PlainDocument* findings_;
    Panel* runs_panel_;
    Panel* trend_panel_;
    Panel* chart_panel_;
    Panel* findings_panel_;
    std::vector<QPushButton*> buttons_;
    Jobs reading_, comparing_;
};

}  // namespace isoprobe
