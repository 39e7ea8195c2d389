#pragma once

#include <QWidget>
#include <memory>

#include "widgets/session.h"

class QComboBox;
class QLabel;
class QSortFilterProxyModel;
class QStackedWidget;
class QTabBar;
class QTableView;

namespace isoprobe {

class AttributionView;
class CasesModel;
class CurveChart;
class LaneChart;
class Panel;
class VariantsView;
class VerdictBanner;

/// One eval on one screen: verdict; distribution, pass rates and attribution; cases and variants.
class OverviewPage : public QWidget {
public:
    explicit OverviewPage(QWidget* parent = nullptr);

    /// Without a session, as in an export, it offers no action.
    void attach(Session& session);
    void show_analysis(std::shared_ptr<const Analysis> analysis, Session::Phase phase);
    void select_eval(int eval);

private:
    QWidget* build_charts();
    QWidget* build_cases();
    void update_tabs();
    void show_eval();
    void show_distribution();
    void show_variants();
    void fit_columns();
    void select_telling_case();
    const EvalResult& result() const;

    std::shared_ptr<const Analysis> analysis_;
    Session::Phase phase_ = Session::Phase::Empty;
    bool user_chose_case_ = false;

    QLabel* title_;
    QLabel* subtitle_;
    QTabBar* evals_;
    VerdictBanner* banner_;
    QComboBox* distribution_kind_ = nullptr;
    LaneChart* distribution_ = nullptr;
    CurveChart* survival_ = nullptr;
    QStackedWidget* distributions_ = nullptr;
    LaneChart* pass_rates_ = nullptr;
    AttributionView* attribution_ = nullptr;
    Panel* distribution_panel_ = nullptr;
    Panel* attribution_panel_ = nullptr;
    Panel* pass_rate_panel_ = nullptr;
    CasesModel* cases_ = nullptr;
    QSortFilterProxyModel* sorted_cases_ = nullptr;
    QTableView* table_ = nullptr;
    VariantsView* variants_ = nullptr;
    Panel* variants_panel_ = nullptr;
};

}  // namespace isoprobe
