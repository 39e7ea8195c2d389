#include "widgets/pages/overview_page.h"

#include <QBoxLayout>
#include <QToolButton>

#include "engine/base/text.h"
#include "engine/report/document/agreement_sections.h"
#include "engine/report/document/curve_data.h"
#include "engine/report/document/route_rows.h"
#include "engine/report/document/sequential_report.h"
#include "widgets/charts/chart.h"
#include "widgets/pages/cases_panel.h"
#include "widgets/pages/evidence_dialog.h"
#include "widgets/pages/progress_strip.h"
#include "widgets/pages/variants_panel.h"
#include "widgets/pages/verdict_banner.h"
#include "widgets/parts/elided_label.h"
#include "widgets/parts/eval_tabs.h"
#include "widgets/parts/plain_document.h"
#include "widgets/state/memory.h"

namespace isoprobe {
namespace {

/// In the list of distributions, after those of `Distribution`.
constexpr int survival_item = 3, fields_item = 4, labels_item = 5, groups_item = 6;

}  // namespace

OverviewPage::OverviewPage(const Session& session, Selection& selection)
    : session_(session),
      selection_(selection),
      title_(short_label("title", "")),
      subtitle_(new ElidedLabel(Qt::ElideRight)),
      evals_(new EvalTabs(selection)),
      banner_(new VerdictBanner),
      progress_(new ProgressStrip),
      cases_(new CasesPanel(session, selection)),
      variants_(new VariantsPanel(session, selection)) {
    QVBoxLayout* layout = page_layout(this);
    diagnose_ = button("Diagnose…", [this] { emit diagnosis_requested(); });
    diagnose_->setToolTip("Test load, caching and sampling on the routes in trouble (Ctrl+D)");
    review_ = button("Review", [this] { emit review_requested(); });
    review_->setToolTip("Slides that tell what happened, for an incident review");
    layout->addWidget(row_of({title_, subtitle_, evals_, diagnose_, review_}));
    layout->addWidget(banner_);
    layout->addWidget(progress_);
    progress_->hide();
    sequential_panel_ = new Panel("Sequential gate", sequential_ = new PlainDocument);
    auto* either = new QVBoxLayout(findings_ = new QWidget);
    either->setContentsMargins({});
    either->addWidget(charts_ = build_charts());
    either->addWidget(sequential_panel_);
    sequential_panel_->hide();
    layout->addWidget(
        split("overview", Qt::Vertical,
              {{findings_, 63}, {split("cases", Qt::Horizontal, {{cases_, 60}, {variants_, 40}}), 37}}),
        1);
    connect(&selection, &Selection::case_changed, variants_, &VariantsPanel::refresh);
    connect(&session, &Session::progressed, this, [this](const Progress& progress) {
        if (!session_.is_sending()) return;
        progress_->show_progress(progress, session_.paused());
        progress_->setVisible(!progress.routes.empty());
    });
}

QWidget* OverviewPage::build_charts() {
    distribution_panel_ = new Panel("Variance distribution", distribution_ = new Chart);
    distribution_kind_ =
        choice_box("Distribution of", {"Pass rates", "Distinct outputs", "Logprob spread",
                                       "Where replies diverge", "Fields", "Labels", "Groups"});
    distribution_panel_->add_control(distribution_kind_);
    connect(distribution_kind_, &QComboBox::currentIndexChanged, this, [this](int item) {
        remember(distribution_key(), item);
        show_distribution();
    });
    distribution_->lanes().on_pick([this](const Lane& lane, const Bin* bin) {
        if (lane.route) pick(lane, bin, static_cast<Distribution>(distribution_kind_->currentIndex()));
    });

    pass_rate_panel_ = new Panel("Pass rate by region", pass_rates_ = new Chart);
    pass_rate_panel_->add_control(
        agreement_ = toggle("Show agreement", "Show agreement with the usual reply in place of the pass rate",
                            [this] { refresh(); }));
    pass_rates_->lanes().on_pick([this](const Lane& lane, const Bin*) { pick(lane, nullptr, std::nullopt); });

    attribution_panel_ = new Panel("Divergence attribution", attribution_ = new Chart);
    attribution_->lanes().on_pick(
        [this](const Lane& lane, const Bin*) { selection_.select_route(lane.route); });
    attribution_->lanes().on_open(std::bind_front(&OverviewPage::open_evidence, this));
    for (const Chart* chart : {distribution_, attribution_}) chart->lanes().scroll_with(pass_rates_->lanes());
    for (Panel* panel : {distribution_panel_, pass_rate_panel_, attribution_panel_})
        panel->keep_heading_height();
    return split("charts", Qt::Horizontal,
                 {{distribution_panel_, 33}, {pass_rate_panel_, 33}, {attribution_panel_, 34}});
}

QWidget* OverviewPage::first_focus() {
    return cases_->table();
}

void OverviewPage::start_search() {
    cases_->start_search();
}

void OverviewPage::clear_filters() {
    cases_->clear_filters();
}

const char* OverviewPage::distribution_key() const {
    return result().episodes ? "layout/distribution of episodes" : "layout/distribution";
}

RateKind OverviewPage::rate_kind() const {
    return is_scored() && !agreement_->isChecked() ? RateKind::PassRate : RateKind::Agreement;
}

const RouteResult& OverviewPage::route_in_view() const {
    const std::size_t selected = result().column_of(selection_.route().value_or(-1));
    if (selected < result().routes.size()) return result().routes[selected];
    return *std::ranges::min_element(result().routes, {}, [&](const RouteResult& route) {
        return route.rate(rate_kind()).mean.value_or(1);
    });
}

ChartData OverviewPage::distribution_data() const {
    const Suite& suite = *session_.analysis()->suite;
    const int item = distribution_kind_->currentIndex();
    if (item < survival_item || result().routes.empty())
        return distribution_lanes(session_.opened(), selection_.eval(),
                                  static_cast<Distribution>(std::min(item, survival_item - 1)), rate_kind());
    if (item == survival_item)
        return result().episodes ? turn_curves(suite, result()) : survival_curves(suite, result());
    const RouteResult& route = route_in_view();
    if (item == fields_item) return field_lanes(suite, route);
    return slice_lanes(suite, route.route, item == labels_item ? route.labels : route.groups,
                       suite.evals[selection_.eval()].main_rate());
}

void OverviewPage::refresh() {
    const Suite& suite = *session_.analysis()->suite;
    title_->setText(one_line(suite.function + " " + suite.version, 60));
    subtitle_->show_text((session_.texts() == Texts::Hidden ? "Prompts and replies are hidden. " : "") +
                         one_line(trim(suite.description)));
    evals_->show_evals(*session_.analysis(), session_.phase() == Session::Phase::Done);
    banner_->show_result(session_, selection_.eval());
    if (!session_.is_sending()) progress_->hide();
    agreement_->setVisible(is_scored());
    diagnose_->setEnabled(!session_.busy());
    review_->setEnabled(session_.phase() == Session::Phase::Done && !result().sequential);
    charts_->setVisible(!result().sequential);
    sequential_panel_->setVisible(result().sequential.has_value());
    // A few lines need less room than the charts, and the cases take the rest.
    findings_->setMaximumHeight(result().sequential ? 16 * fontMetrics().lineSpacing() : QWIDGETSIZE_MAX);
    if (result().sequential)
        sequential_->show_text(session_.phase() == Session::Phase::Done
                                   ? sequential_chapter(suite, result()).sections.at(0).body
                                   : StyledText().remark("What it found appears when the run ends."));
    {
        const QSignalBlocker quiet(distribution_kind_);
        distribution_kind_->setItemText(0, rate_kind() == RateKind::PassRate ? "Pass rates" : "Agreement");
        distribution_kind_->setItemText(survival_item,
                                        result().episodes ? "Identical by turn" : "Where replies diverge");
        const QVariant chosen = recall(distribution_key());
        distribution_kind_->setCurrentIndex(result().episodes && !chosen.isValid()
                                                ? survival_item
                                                : std::clamp(chosen.toInt(), 0, groups_item));
    }
    show_distribution();
    show_pass_rates();
    show_attribution();
    cases_->refresh();
    variants_->refresh();
}

void OverviewPage::show_distribution() {
    distribution_->set_chart(distribution_data());
    distribution_->lanes().mark_route(selection_.route());
    distribution_panel_->set_caption(chart_caption(distribution_->shown()));
}

void OverviewPage::show_pass_rates() {
    pass_rates_->set_chart(route_rate_lanes(session_.opened(), selection_.eval(), rate_kind()));
    pass_rates_->lanes().mark_route(selection_.route());
    pass_rate_panel_->set_title(to_qt(rate_title(rate_kind()) + " by region"));
    pass_rate_panel_->set_caption(chart_caption(pass_rates_->shown()));
}

void OverviewPage::show_attribution() {
    attribution_->set_chart(attribution_lanes(*session_.analysis(), selection_.eval()));
    attribution_->lanes().mark_route(selection_.route());
    attribution_panel_->set_caption(chart_caption(attribution_->shown()));
}

void OverviewPage::pick(const Lane& lane, const Bin* bin, std::optional<Distribution> kind) {
    const auto column = result().column_of(lane.route.value());
    const auto select = [&](const QString& description, auto keeps) {
        selection_.select_route(lane.route, {description, [column, keeps](const EvalResult& now, int index) {
                                                 return keeps(now.cases[index].routes[column]);
                                             }});
    };
    const bool counts_cases = kind && kind != Distribution::RolloutRates;
    if (counts_cases && bin != nullptr) {
        select("those of this bar on " + one_line(lane.name),
               [kind, span = bin->span](const CaseOnRoute& cell) {
                   const Metric place = place_of(cell, *kind);
                   return place && *place >= span.low && *place <= span.high;
               });
    } else if (rate_kind() == RateKind::Agreement && !counts_cases) {
        select("those on which " + one_line(lane.name) + " disagreed at least once",
               [](const CaseOnRoute& cell) { return cell.disagreeing > 0; });
    } else if (!counts_cases) {
        select("those that " + one_line(lane.name) + " failed at least once",
               [](const CaseOnRoute& cell) { return cell.passes < cell.scored; });
    } else {
        select("those on which " + one_line(lane.name) + " varies",
               [](const CaseOnRoute& cell) { return cell.variants > 1; });
    }
}

void OverviewPage::open_evidence(const Lane& lane, const Segment* segment) {
    const int route = lane.route.value();
    const Cause* cause =
        segment != nullptr && segment->cause ? &result().causes.at(*segment->cause) : nullptr;
    (new EvidenceDialog(*session_.analysis()->suite, result(), route, cause, this))->show();
    selection_.select_route(route, cause == nullptr || cause->detail.cases.empty()
                                       ? Focus()
                                       : focus_on("those behind this finding", cause->detail.cases));
}

}  // namespace isoprobe
