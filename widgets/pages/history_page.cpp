#include "widgets/pages/history_page.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QTableWidget>

#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/report/comparison_report.h"
#include "engine/report/wording.h"
#include "widgets/charts/lane_chart.h"
#include "widgets/pages/panel.h"
#include "widgets/pages/plain_document.h"

namespace isoprobe {
namespace {

constexpr int gate_column = 3;

std::vector<std::string> history_row(const HistoryEntry& entry) {
    std::vector<std::string> changes;
    for (const Change& change : entry.changes) changes.push_back(change.description);
    const std::string mark = entry.first_breach ? ", first breach" : (entry.breach ? ", breach" : "");
    return {format_time(entry.created_us, "%F %T"),
            entry.version,
            entry.git_commit.substr(0, 8),
            name_of(entry.verdict) + mark,
            percent(entry.lowest(&HistoryEntry::Rate::pass_rate)),
            percent(entry.lowest(&HistoryEntry::Rate::agreement)),
            join(changes, "; ")};
}

void describe_eval(const EvalComparison& eval, std::vector<Note>& notes) {
    notes.push_back({eval.name + " ",
                     counted(eval.shared_cases, "shared case") + ". " + coverage_sentence(eval), theme::ink,
                     true});
    for (const Change& change : eval.changes)
        notes.push_back({"Changed ", change.description, theme::accent});
    if (eval.changes.empty()) notes.push_back({"", changes_sentence({}) + "."});
    for (const RouteComparison& route : eval.routes) {
        notes.push_back({route.name + ": " + lower_case(comparison_title(route.verdict())) + ". ",
                         comparison_sentence(route) + ".", theme::verdict_colour(route.verdict()), true});
        for (const std::string& line : moved_case_lines(route)) notes.push_back({"", line});
    }
}

}  // namespace

HistoryPage::HistoryPage(QWidget* parent)
    : QWidget(parent),
      runs_(plain_table()),
      chart_(new LaneChart),
      findings_(new NotesView),
      runs_panel_(new Panel("Runs", runs_)),
      findings_panel_(new Panel("Comparison", findings_)) {
    runs_->setSelectionMode(QAbstractItemView::ExtendedSelection);
    page_layout(this)->addWidget(split(
        Qt::Vertical, {{runs_panel_, 40},
                       {split(Qt::Horizontal, {{new Panel("Rollout pass rates, old and new", chart_), 42},
                                               {findings_panel_, 58}}),
                        60}}));
    connect(runs_, &QTableWidget::itemSelectionChanged, this, &HistoryPage::compare_selected);
    connect(runs_, &QTableWidget::cellActivated, this,
            [this](int row) { emit open_requested(to_qt(history_.entries[row].path)); });
    show_history({});
}

void HistoryPage::show_history(History history) {
    {
        const QSignalBlocker quiet(runs_);
        history_ = std::move(history);
        Table table{{"Time (UTC)", "Version", "Commit", "Gate", "Lowest pass rate", "Lowest agreement",
                     "What changed"}};
        for (const HistoryEntry& entry : history_.entries) table.push_back(history_row(entry));
        runs_->clearSelection();
        fill_table(*runs_, table);
        runs_->resizeColumnsToContents();
        for (int column = 0; column < runs_->columnCount(); ++column)
            runs_->setColumnWidth(column, runs_->columnWidth(column) + 16);
        runs_->horizontalHeader()->resizeSection(runs_->columnCount() - 1, 100);  // it stretches from there
        for (int row = 0; row < runs_->rowCount(); ++row)
            runs_->item(row, gate_column)
                ->setForeground(theme::verdict_colour(history_.entries[row].verdict));
        const auto breach = std::ranges::find(history_.entries, true, &HistoryEntry::first_breach);
        runs_->selectRow(breach == history_.entries.end()
                             ? runs_->rowCount() - 1
                             : static_cast<int>(breach - history_.entries.begin()));
    }
    std::string caption =
        "Select a run to compare it with the one before, or two with Ctrl. Double-click one to open it.";
    if (history_.entries.empty()) caption = "The runs that lie beside the open suite or run appear here.";
    if (!history_.unreadable.empty())
        caption += " " + counted(std::ssize(history_.unreadable), "file") +
                   " could not be read: " + printable(history_.unreadable[0]);
    runs_panel_->set_caption(to_qt(caption));
    compare_selected();
}

void HistoryPage::compare_selected() {
    const QModelIndexList rows = runs_->selectionModel()->selectedRows();
    chart_->set_lanes({});
    findings_panel_->set_title("Comparison");
    findings_panel_->set_caption({});
    findings_->show_notes({});
    if (rows.isEmpty()) return;
    const auto [first, last] = std::ranges::minmax(rows, {}, &QModelIndex::row);
    const HistoryEntry& newer = history_.entries[last.row()];
    const std::string& older = first == last ? newer.compared_with : history_.entries[first.row()].path;
    if (older.empty())
        return findings_->show_notes({{"", "There is no earlier run to compare this one with."}});
    emit compare_requested(to_qt(older), to_qt(newer.path));
}

void HistoryPage::show_comparison(const Comparison& comparison) {
    const auto time_of = [&](const std::string& path) {
        const auto entry = std::ranges::find(history_.entries, path, &HistoryEntry::path);
        return entry == history_.entries.end() ? path : format_time(entry->created_us, "%F %T");
    };
    findings_panel_->set_title(to_qt(comparison_title(comparison.verdict())));
    findings_panel_->set_caption(
        to_qt("From " + time_of(comparison.paths.before) + " to " + time_of(comparison.paths.after) +
              ". A listed change came with the result; that does not show it caused it."));
    std::vector<Note> notes;
    std::vector<RateLane> lanes;
    for (const EvalComparison& eval : comparison.evals) {
        describe_eval(eval, notes);
        for (const RouteComparison& route : eval.routes) {
            if (!route.pass_rate.after) continue;
            const std::string name = comparison.evals.size() > 1 ? eval.name + ", " + route.name : route.name;
            lanes.push_back(
                {name + ", old", route.route, route.per_rollout.before, percent(route.pass_rate.before)});
            lanes.push_back(
                {name + ", new", route.route, route.per_rollout.after, percent(route.pass_rate.after)});
        }
    }
    if (!comparison.unmatched_evals.empty())
        notes.push_back(
            {"", "Evals in only one run: " + join(comparison.unmatched_evals) + ".", theme::ink, true});
    findings_->show_notes(notes);
    chart_->set_lanes(rate_lanes(lanes));
}

}  // namespace isoprobe
