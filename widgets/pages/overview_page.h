#pragma once

#include "engine/report/document/lane_data.h"
#include "widgets/parts/page.h"
#include "widgets/state/selection.h"
#include "widgets/state/session.h"

class QComboBox;
class QLabel;
class QPushButton;
class QToolButton;

namespace isoprobe {

class CasesPanel;
class Chart;
class ElidedLabel;
class EvalTabs;
class Panel;
class PlainDocument;
class ProgressStrip;
class VariantsPanel;
class VerdictBanner;

/// One eval on one screen: verdict; distribution, pass rates and attribution; cases and variants.
class OverviewPage : public Page {
    Q_OBJECT
public:
    OverviewPage(const Session& session, Selection& selection);

    void refresh() override;
    QWidget* first_focus() override;
    void start_search();
    void clear_filters();

signals:
    void diagnosis_requested();
    void review_requested();

private:
    QWidget* build_charts();
    void show_distribution();
    void show_pass_rates();
    void show_attribution();
    ChartData distribution_data() const;
    void pick(const Lane& lane, const Bin* bin, std::optional<Distribution> kind);
    void open_evidence(const Lane& lane, const Segment* segment);
    const EvalResult& result() const { return session_.analysis()->evals[selection_.eval()]; }
    /// Under which the choice of distribution is remembered.
    const char* distribution_key() const;
    /// The rate that the charts show.
    RateKind rate_kind() const;
    /// The selected route, or else the one with the lowest rate.
    const RouteResult& route_in_view() const;
    bool is_scored() const { return session_.analysis()->suite->evals[selection_.eval()].is_scored(); }

    const Session& session_;
    Selection& selection_;
    QLabel* title_;
    ElidedLabel* subtitle_;
    EvalTabs* evals_;
    VerdictBanner* banner_;
    ProgressStrip* progress_;
    CasesPanel* cases_;
    VariantsPanel* variants_;
    QComboBox* distribution_kind_ = nullptr;
    QToolButton* agreement_ = nullptr;
    QPushButton* diagnose_ = nullptr;
    QPushButton* review_ = nullptr;
    QWidget* findings_ = nullptr;
    QWidget* charts_ = nullptr;
    Panel* sequential_panel_ = nullptr;  // in their place, for a run that has no rates
    PlainDocument* sequential_ = nullptr;
    Chart* distribution_ = nullptr;
    Chart* pass_rates_ = nullptr;
    Chart* attribution_ = nullptr;
    Panel* distribution_panel_ = nullptr;
    Panel* pass_rate_panel_ = nullptr;
    Panel* attribution_panel_ = nullptr;
};

}  // namespace isoprobe
