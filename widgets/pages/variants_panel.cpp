#include "widgets/pages/variants_panel.h"

#include <QBoxLayout>
#include <QLabel>
#include <QScrollBar>
#include <QTabBar>
#include <QToolButton>

#include "engine/report/document/reply_text.h"
#include "engine/report/document/wording.h"
#include "engine/workflows/baseline_run.h"
#include "widgets/pages/episode_tree_view.h"
#include "widgets/pages/episodes_dialog.h"
#include "widgets/pages/requests_dialog.h"
#include "widgets/parts/plain_document.h"

namespace isoprobe {
namespace {

constexpr int variants_tab = 0, diff_tab = 1, tree_tab = 2;

}  // namespace

VariantsPanel::VariantsPanel(const Session& session, const Selection& selection)
    : session_(session),
      selection_(selection),
      views_(new QTabBar),
      requests_(button("Requests…", [this] { show_requests(std::nullopt); })),
      from_(choice_box("From", {}, 9)),
      to_(choice_box("To", {}, 9)),
      only_changes_(toggle("Only changes", "Fold the stretches that both have", [this] { show_view(); })),
      diff_controls_(row_of({from_, short_label("caption", "→"), to_, only_changes_, nullptr})),
      text_(new PlainDocument),
      tree_(new EpisodeTreeView),
      side_by_side_(button("Side by side…", [this] { compare_episodes(); })) {
    views_->setAccessibleName("View of the case");
    views_->setDrawBase(false);
    views_->setUsesScrollButtons(false);
    views_->setExpanding(false);
    views_->addTab("Variants");
    views_->addTab("Diff");
    side_by_side_->setToolTip("The selected branch beside the usual episode, turn by turn");
    requests_->setToolTip("Every attempt at this case, with the bytes that were sent and received");
    text_->setAccessibleName("Variants");
    auto* body = new QWidget;
    body->setAccessibleName("Case");
    auto* layout = new QVBoxLayout(body);
    layout->setContentsMargins(0, 3, 0, 0);
    layout->addWidget(diff_controls_);
    layout->addWidget(text_, 1);
    layout->addWidget(tree_, 1);
    tree_->hide();
    side_by_side_->hide();
    panel_ = new Panel("Case", body);
    panel_->add_control(views_);
    panel_->add_control(side_by_side_);
    panel_->add_control(requests_);
    (new QVBoxLayout(this))->addWidget(panel_);
    this->layout()->setContentsMargins({});

    text_->on_link(std::bind_front(&VariantsPanel::follow_link, this));
    connect(views_, &QTabBar::currentChanged, this, &VariantsPanel::show_view);
    connect(tree_, &QTreeWidget::itemActivated, this, &VariantsPanel::compare_episodes);
    for (const QComboBox* box : {from_, to_})
        connect(box, &QComboBox::currentIndexChanged, this, &VariantsPanel::show_view);
}

std::vector<std::pair<QString, const Variant*>> VariantsPanel::outputs() const {
    std::vector<std::pair<QString, const Variant*>> all;
    if (!selection_.case_index()) return all;
    const auto add = [&](const char* owner, const CaseResult* each) {
        for (std::size_t index = 0; each != nullptr && index < each->variants.size(); ++index)
            all.emplace_back(
                owner + to_qt(variant_label(index)) + " ×" + QString::number(each->variants[index].total),
                &each->variants[index]);
    };
    const OpenedRun& run = session_.opened();
    add("", &run.analysis->evals[selection_.eval()].cases[*selection_.case_index()]);
    if (run.baseline) add("baseline ", run.baseline->of_case(selection_.eval(), *selection_.case_index()));
    return all;
}

void VariantsPanel::offer_outputs() {
    QStringList names;
    for (const auto& [name, variant] : outputs()) names.append(name);
    for (QComboBox* box : {from_, to_}) {
        const QSignalBlocker quiet(box);
        const int kept = shown_case_ == selection_.case_index() && box->count() > 1 ? box->currentIndex()
                                                                                    : int{box == to_};
        box->clear();
        box->addItems(names);
        box->setCurrentIndex(std::min(kept, box->count() - 1));
    }
}

void VariantsPanel::refresh() {
    const std::optional<int> index = selection_.case_index();
    offer_outputs();
    panel_->set_title(
        index
            ? "Case " + one_line(session_.analysis()->suite->evals[selection_.eval()].cases[*index].name, 40)
            : "Case");
    requests_->setEnabled(index && !session_.analysis()->path.empty() && !session_.analysis()->redacted &&
                          session_.texts() == Texts::Shown);
    offer_episodes();
    show_view();
    if (std::exchange(shown_case_, index) != index) text_->verticalScrollBar()->setValue(0);
}

void VariantsPanel::offer_episodes() {
    const bool has_episodes = session_.analysis()->suite->evals[selection_.eval()].app.has_value();
    side_by_side_->setVisible(has_episodes);
    side_by_side_->setEnabled(requests_->isEnabled());
    if (has_episodes == (views_->count() > tree_tab)) return;
    const QSignalBlocker quiet(views_);
    // setTabVisible() would not make the bar wider.
    if (has_episodes)
        views_->addTab("Tree");
    else
        views_->removeTab(tree_tab);
    views_->setCurrentIndex(has_episodes ? tree_tab : variants_tab);
}

void VariantsPanel::compare_episodes() {
    if (!side_by_side_->isEnabled() || tree_->topLevelItemCount() == 0) return;
    (new EpisodesDialog(session_.opened().run, selection_.eval(), *selection_.case_index(),
                        tree_->episodes_to_compare(), this))
        ->open();
}

void VariantsPanel::show_view() {
    const bool as_diff = views_->currentIndex() == diff_tab;
    tree_->show_rows(views_->count() > tree_tab && selection_.case_index()
                         ? branch_rows(*session_.opened().run, selection_.eval(), *selection_.case_index(),
                                       session_.texts())
                         : std::vector<BranchRow>());
    const bool as_tree = views_->currentIndex() == tree_tab && tree_->topLevelItemCount() > 0;
    tree_->setVisible(as_tree);
    text_->setVisible(!as_tree);
    diff_controls_->setVisible(as_diff);
    StyledText text;
    if (!selection_.case_index()) {
        text.remark("Select a case to see its variants.");
    } else if (!as_diff) {
        text = variants_text(session_.opened(), selection_.eval(), *selection_.case_index());
    } else if (const auto all = outputs(); all.size() < 2) {
        text.remark("A diff needs two outputs, and this case has fewer.");
    } else {
        write_diff(text, *all.at(from_->currentIndex()).second, *all.at(to_->currentIndex()).second,
                   only_changes_->isChecked());
    }
    text_->show_text(std::move(text));
}

void VariantsPanel::follow_link(const QString& kind, int variant) {
    if (kind == "raw") return show_requests(variant);
    if (variant >= to_->count()) return;
    from_->setCurrentIndex(0);
    to_->setCurrentIndex(variant);
    views_->setCurrentIndex(diff_tab);
}

void VariantsPanel::show_requests(std::optional<std::size_t> variant) {
    if (!requests_->isEnabled()) return;
    (new RequestsDialog(session_.analysis(), selection_.eval(), *selection_.case_index(),
                        {variant, selection_.route()}, this))
        ->open();
}

}  // namespace isoprobe
