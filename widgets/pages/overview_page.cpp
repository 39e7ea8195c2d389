#include "widgets/pages/overview_page.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QHeaderView>
#include <QLabel>
#include <QRegularExpression>
#include <QScrollBar>
#include <QSortFilterProxyModel>
#include <QStackedWidget>
#include <QStandardItemModel>
#include <QTabBar>
#include <QTableView>

#include "engine/base/text.h"
#include "widgets/charts/curve_chart.h"
#include "widgets/charts/lane_chart.h"
#include "widgets/models/cases_model.h"
#include "widgets/pages/attribution_view.h"
#include "widgets/pages/diagnose_button.h"
#include "widgets/pages/panel.h"
#include "widgets/pages/variant_bar_delegate.h"
#include "widgets/pages/variants_view.h"
#include "widgets/pages/verdict_banner.h"

namespace isoprobe {
namespace {

/// In the list of distributions, after those of `Distribution`.
constexpr int survival_item = 3;

}  // namespace

OverviewPage::OverviewPage(QWidget* parent)
    : QWidget(parent),
      title_(plain_label("title")),
      subtitle_(plain_label("caption")),
      evals_(new QTabBar),
      banner_(new VerdictBanner) {
    title_->setWordWrap(false);
    subtitle_->setWordWrap(false);
    evals_->setDrawBase(false);
    evals_->setExpanding(false);
    evals_->setAccessibleName("Evals");
    auto* heading = new QHBoxLayout;
    heading->setSpacing(panel_gap);
    heading->addWidget(title_);
    heading->addWidget(subtitle_, 1);
    heading->addWidget(evals_);

    QVBoxLayout* layout = page_layout(this);
    layout->addLayout(heading);
    layout->addWidget(banner_);
    layout->addWidget(split(Qt::Vertical, {{build_charts(), 53}, {build_cases(), 47}}), 1);
    connect(evals_, &QTabBar::currentChanged, this, &OverviewPage::show_eval);
}

QWidget* OverviewPage::build_charts() {
    distributions_ = new QStackedWidget;
    distributions_->addWidget(distribution_ = new LaneChart);
    distributions_->addWidget(survival_ = new CurveChart);
    distribution_panel_ = new Panel("Variance distribution", distributions_);
    distribution_->setAccessibleName(distributions_->accessibleName());
    distributions_->setAccessibleName({});
    survival_->setAccessibleName("Where replies part");
    distribution_kind_ = new QComboBox;
    distribution_kind_->setAccessibleName("Distribution of");
    distribution_kind_->addItems(
        {"Rollout pass rates", "Distinct outputs", "Logprob spread", "Where replies part"});
    distribution_panel_->add_control(distribution_kind_);
    connect(distribution_kind_, &QComboBox::currentIndexChanged, this, &OverviewPage::show_distribution);
    pass_rate_panel_ = new Panel("Pass rate by region", pass_rates_ = new LaneChart);
    attribution_panel_ = new Panel("Divergence attribution", attribution_ = new AttributionView);
    return split(Qt::Horizontal,
                 {{distribution_panel_, 29}, {pass_rate_panel_, 29}, {attribution_panel_, 42}});
}

void OverviewPage::attach(Session& session) {
    attribution_panel_->add_control(new DiagnoseButton(session));
}

QWidget* OverviewPage::build_cases() {
    cases_ = new CasesModel(this);
    sorted_cases_ = new QSortFilterProxyModel(this);
    sorted_cases_->setSourceModel(cases_);
    sorted_cases_->setSortRole(CasesModel::SortRole);
    sorted_cases_->setFilterKeyColumn(CasesModel::VariantsColumn);
    table_ = new QTableView;
    table_->setModel(sorted_cases_);
    table_->setItemDelegate(new VariantBarDelegate(this));
    style_table(*table_);
    table_->setSelectionMode(QAbstractItemView::SingleSelection);

    table_->setSortingEnabled(true);
    table_->sortByColumn(CasesModel::CaseColumn, Qt::AscendingOrder);

    connect(table_->selectionModel(), &QItemSelectionModel::currentRowChanged, this, [this] {
        user_chose_case_ = user_chose_case_ || table_->hasFocus();
        show_variants();
        variants_->verticalScrollBar()->setValue(0);
    });

    auto* only_differing = new QCheckBox("Only cases that differ");
    connect(only_differing, &QCheckBox::toggled, this,
            [this](bool on) { sorted_cases_->setFilterRegularExpression(on ? "^(?![01]$)" : ""); });
    auto* cases_panel = new Panel("Cases by route", table_);
    cases_panel->add_control(only_differing);
    variants_panel_ = new Panel("Variants", variants_ = new VariantsView);
    return split(Qt::Horizontal, {{cases_panel, 58}, {variants_panel_, 42}});
}

const EvalResult& OverviewPage::result() const {
    return analysis_->evals[evals_->currentIndex()];
}

void OverviewPage::show_analysis(std::shared_ptr<const Analysis> analysis, Session::Phase phase) {
    analysis_ = std::move(analysis);
    phase_ = phase;
    const Suite& suite = *analysis_->suite;
    title_->setText(to_qt(printable(suite.function + " " + suite.version, 60)));
    subtitle_->setText(to_qt(printable(trim(suite.description))));
    update_tabs();
    show_eval();
}

void OverviewPage::select_eval(int eval) {
    evals_->setCurrentIndex(eval);
}

void OverviewPage::update_tabs() {
    const QSignalBlocker quiet(evals_);
    const int count = static_cast<int>(analysis_->evals.size());
    while (evals_->count() > count) evals_->removeTab(count);
    while (evals_->count() < count) evals_->addTab({});
    for (int eval = 0; eval < count; ++eval) {
        const Verdict verdict =
            phase_ == Session::Phase::Done ? analysis_->evals[eval].gate.verdict : Verdict::None;
        const char* mark = std::array{"", "  ✓", "  ?", "  ✗"}.at(static_cast<std::size_t>(verdict));
        evals_->setTabText(
            eval, to_qt(replace_all(printable(analysis_->suite->evals[eval].name, 30), "&", "&&") + mark));
    }
}

void OverviewPage::show_eval() {
    const Suite& suite = *analysis_->suite;
    const bool scored = suite.evals[result().eval].is_scored();
    if (cases_->set_analysis(analysis_, result().eval)) {
        user_chose_case_ = false;
        fit_columns();
        static_cast<QStandardItemModel*>(distribution_kind_->model())->item(0)->setEnabled(scored);
        distribution_kind_->setCurrentIndex(
            static_cast<int>(scored ? Distribution::RolloutPassRates : Distribution::DistinctOutputs));
    }
    banner_->show_result(*analysis_, result(), phase_);
    show_distribution();
    pass_rates_->set_lanes(pass_rate_lanes(suite, result()));
    pass_rate_panel_->set_title(scored ? "Pass rate by region" : "Agreement by region");
    pass_rate_panel_->set_caption(pass_rates_->lanes().caption);
    attribution_->show_result(analysis_, result().eval);
    if (!user_chose_case_) select_telling_case();
    show_variants();
}

void OverviewPage::show_distribution() {
    const bool by_position = distribution_kind_->currentIndex() == survival_item;
    distributions_->setCurrentIndex(int{by_position});
    if (by_position) {
        survival_->set_curves(survival_curves(*analysis_->suite, result()));
        return distribution_panel_->set_caption(survival_->curves().caption);
    }
    distribution_->set_lanes(distribution_lanes(
        *analysis_->suite, result(), static_cast<Distribution>(distribution_kind_->currentIndex())));
    distribution_panel_->set_caption(distribution_->lanes().caption);
}

void OverviewPage::show_variants() {
    const int index = sorted_cases_->mapToSource(table_->currentIndex()).row();
    const Suite& suite = *analysis_->suite;
    variants_panel_->set_title(
        index < 0 ? "Variants"
                  : to_qt("Variants of case " + printable(suite.evals[result().eval].cases[index].name, 40)));
    variants_->show_case(suite, result(), index);
}

void OverviewPage::fit_columns() {
    QHeaderView* header = table_->horizontalHeader();
    for (int column = CasesModel::VariantsColumn; column < header->count(); ++column) {
        const int narrowest =
            column == CasesModel::VariantsColumn ? 0 : fontMetrics().horizontalAdvance("A ×100 ✗") + 24;
        const int title = fontMetrics().horizontalAdvance(
            cases_->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString());
        header->resizeSection(column, std::max(narrowest, title + 18));
    }
    const bool fits = header->count() <= CasesModel::FirstRouteColumn + 5;
    header->setSectionResizeMode(CasesModel::CaseColumn,
                                 fits ? QHeaderView::Stretch : QHeaderView::Interactive);
    if (!fits) header->resizeSection(CasesModel::CaseColumn, 220);
}

/// Until the user picks one, show the case with the largest second variant.
void OverviewPage::select_telling_case() {
    const std::vector<CaseResult>& cases = result().cases;
    const auto telling = std::ranges::max_element(cases, {}, [](const CaseResult& each) {
        return each.variants.size() < 2 ? 0 : each.variants[1].total;
    });
    // While rows fill in, a selection that jumps would be hard to read.
    if (phase_ == Session::Phase::Running && table_->currentIndex().isValid()) return;
    table_->setCurrentIndex(
        sorted_cases_->mapFromSource(cases_->index(static_cast<int>(telling - cases.begin()), 0)));
    user_chose_case_ = false;
}

}  // namespace isoprobe
