#include "widgets/pages/episode_tree_view.h"

#include <QEvent>
#include <QHeaderView>

#include "widgets/models/theme.h"

namespace isoprobe {
namespace {

constexpr int steps_column = 0, turns_column = 1, outcome_column = 3;

}  // namespace

EpisodeTreeView::EpisodeTreeView() {
    setAccessibleName("Episodes");
    setHeaderLabels({"What happened", "Turns", "Episodes", "Outcome"});
    setFrameShape(QFrame::NoFrame);
    setUniformRowHeights(true);
    setExpandsOnDoubleClick(false);
    setIndentation(14);
    header()->setStretchLastSection(false);
    header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    header()->setSectionResizeMode(steps_column, QHeaderView::Stretch);
    headerItem()->setToolTip(turns_column, "The turns that these episodes share. The first is turn 0.");
}

void EpisodeTreeView::show_rows(std::vector<BranchRow> rows) {
    if (rows == rows_) return;
    rows_ = std::move(rows);
    fill();
}

void EpisodeTreeView::changeEvent(QEvent* event) {
    QTreeWidget::changeEvent(event);
    if (event->type() == QEvent::StyleChange) fill();
}

void EpisodeTreeView::fill() {
    clear();
    std::vector<QTreeWidgetItem*> parents{invisibleRootItem()};
    for (const BranchRow& row : rows_) {
        parents.resize(row.depth + 1);
        auto* item = new QTreeWidgetItem(parents.back(), {one_line(row.steps, 400), to_qt(row.turns),
                                                          to_qt(row.count), to_qt(row.outcome)});
        item->setData(steps_column, Qt::UserRole, static_cast<qulonglong>(row.episode));
        item->setForeground(outcome_column, Colour(row.tone).shown());
        for (int column = 0; column < columnCount(); ++column)
            item->setToolTip(column, plain_tooltip(several_lines(row.meaning)));
        parents.push_back(item);
    }
    setColumnHidden(outcome_column, std::ranges::all_of(rows_, &std::string::empty, &BranchRow::outcome));
    expandAll();
}

std::array<std::size_t, 2> EpisodeTreeView::episodes_to_compare() const {
    const auto commonest_in = [](const QTreeWidgetItem* item) -> std::size_t {
        while (item->childCount() > 0) item = item->child(0);
        return item->data(steps_column, Qt::UserRole).toULongLong();
    };
    const QTreeWidgetItem* root = topLevelItem(0);
    if (root == nullptr || root->childCount() < 2) return {0, 1};
    const std::size_t usual = commonest_in(root),
                      selected = commonest_in(currentItem() != nullptr ? currentItem() : root);
    return {usual, selected != usual ? selected : commonest_in(root->child(1))};
}

}  // namespace isoprobe
