#pragma once

#include "engine/analysis/variance/case_search.h"
#include "widgets/parts/panel.h"
#include "widgets/state/selection.h"
#include "widgets/state/session.h"

class QLineEdit;
class QSpinBox;
class QTableView;

namespace isoprobe {

class CasesModel;

/// The table of cases, with its search and filters.
class CasesPanel : public QWidget {
public:
    CasesPanel(const Session& session, Selection& selection);

    void refresh();
    void start_search();
    /// Its own, and not the selection. It shows nothing anew.
    void clear_filters();
    QWidget* table() const;

private:
    enum Kind { All, Differing, Failing, Missing, Changed };

    QWidget* build_filters();
    QWidget* build_chip();
    void offer_attributes();
    ReplyQuery query() const;
    void search();
    bool is_of_kind(int case_index) const;
    void show_rows();
    void order_route_columns();
    void fit_columns();
    void follow_selection();
    void show_all();
    const EvalResult& result() const { return session_.analysis()->evals[selection_.eval()]; }

    const Session& session_;
    Selection& selection_;
    CasesModel* model_;
    QTableView* table_;
    QLineEdit* search_ = nullptr;
    QComboBox* kind_ = nullptr;
    QComboBox* attribute_ = nullptr;
    QSpinBox* latency_ = nullptr;
    QWidget* filters_ = nullptr;
    QWidget* chip_ = nullptr;
    ElidedLabel* chip_text_ = nullptr;
    bool is_following_ = false;
    std::optional<int> guessed_case_;  // selected here, and not by the user
    std::vector<bool> found_;          // by the last search; empty if it asked nothing
    Jobs searching_;
};

}  // namespace isoprobe
