#include "widgets/pages/history_page.h"

#include <QBoxLayout>
#include <filesystem>

#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/report/document/changes_report.h"
#include "engine/report/document/comparison_report.h"
#include "engine/report/document/lane_data.h"
#include "engine/report/document/wording.h"
#include "engine/workflows/baseline_run.h"
#include "widgets/charts/chart.h"
#include "widgets/parts/message_bar.h"
#include "widgets/parts/panel.h"
#include "widgets/parts/plain_document.h"
#include "widgets/parts/tables.h"

namespace isoprobe {
namespace {

constexpr int gate_column = 3;

std::vector<std::string> history_row(const HistoryEntry& entry, std::size_t number) {
    std::vector<std::string> changes;
    for (const Change& change : entry.changes) changes.push_back(change.description);
    const std::string mark = entry.first_breach ? ", first breach" : (entry.breach ? ", breach" : "");
    return {"#" + std::to_string(number) + "  " + format_time(entry.created_us, "%F %T"),
            entry.version,
            entry.git_commit.substr(0, 8),
            name_of(entry.verdict) + mark,
            percent(entry.lowest(&HistoryEntry::Rate::pass_rate)),
            percent(entry.lowest(&HistoryEntry::Rate::agreement)),
            join(changes, "; ")};
}

void describe_eval(const EvalComparison& eval, std::vector<Note>& notes) {
    notes.push_back({eval.name + " ",
                     counted(eval.shared_cases, "shared case") + ". " + coverage_sentence(eval), tone::ink,
                     true});
    for (const Change& change : eval.changes) notes.push_back({"Changed ", change.description, tone::accent});
    if (eval.changes.empty()) notes.push_back({"", changes_sentence({}) + "."});
    for (const RouteComparison& route : eval.routes) {
        notes.push_back({route.name + ": " + lower_case(comparison_title(route.verdict())) + ". ",
                         comparison_sentence(route) + ".", tone::of_verdict(route.verdict()), true});
        for (const std::string& line : moved_case_lines(route)) notes.push_back({"", start_of(line, 1000)});
    }
}

}  // namespace

HistoryPage::HistoryPage(Session& session, const Selection& selection)
    : session_(session),
      selection_(selection),
      runs_(plain_table("runs")),
      trend_(new Chart),
      chart_(new Chart),
      findings_(new PlainDocument),
      runs_panel_(new Panel("Runs", runs_)),
      trend_panel_(new Panel("Trend", trend_)),
      chart_panel_(new Panel("Old and new", chart_)),
      findings_panel_(new Panel("Comparison", findings_)) {
    runs_->setSelectionMode(QAbstractItemView::ExtendedSelection);
    const auto open = [this] { session_.open_earlier_run(selected().after); };
    buttons_ = {button("Open", open),
                button("Use as baseline", [this] { session_.set_baseline(selected().after); }),
                button("Review", [this] { emit review_requested(selected().after, selected().before); })};
    for (QPushButton* each : buttons_) runs_panel_->add_control(each);
    page_layout(this)->addWidget(
        split("history", Qt::Vertical,
              {{runs_panel_, 40},
               {split("history-charts", Qt::Horizontal,
                      {{trend_panel_, 33}, {chart_panel_, 29}, {findings_panel_, 38}}),
                60}}));
    connect(runs_, &QTableWidget::itemSelectionChanged, this, &HistoryPage::compare_selected);
    connect(runs_, &QTableWidget::cellActivated, this, open);
    for (const Jobs* jobs : {&reading_, &comparing_})
        connect(jobs, &Jobs::failed, this,
                [this](const QString& message) { announce(*this, message, true); });
}

QWidget* HistoryPage::first_focus() {
    return runs_;
}

void HistoryPage::refresh() {
    show_trend();
    // Not for each live update: a history reads every run file.
    if (loaded_for_.lock() == session_.analysis() || (session_.busy() && !history_.entries.empty()) ||
        (session_.busy() && !reading_.idle()))
        return;
    loaded_for_ = session_.analysis();
    show_history({});
    runs_panel_->set_caption("Reading the runs…");
    reading_.replace([this, folder = session_.history_folder(),
                      function = session_.analysis()->suite->function, texts = session_.texts(),
                      known = session_.phase() == Session::Phase::Done
                                  ? known_runs(session_.opened(), session_.texts())
                                  : std::vector<KnownRun>()] {
        History history =
            std::filesystem::is_directory(folder) ? read_history({folder}, function, known) : History();
        for (HistoryEntry& entry : history.entries) {
            if (texts == Texts::Hidden) hide_prompts(entry.changes);
        }
        return [this, history] { show_history(history); };
    });
}

void HistoryPage::show_trend() {
    trend_->set_chart(timeline_curves(history_, *session_.analysis()->suite, selection_.eval()));
    const std::vector<DatedChange>& changes = history_.over_time.changes;
    trend_panel_->set_caption(chart_caption(trend_->shown()) +
                              (changes.empty() ? "" : to_qt(" " + dated_change_sentence(changes.back()))));
}

void HistoryPage::show_history(History history) {
    {
        const QSignalBlocker quiet(runs_);
        history_ = std::move(history);
        Table table{{"Run (UTC)", "Version", "Commit", "Gate", "Lowest pass rate", "Lowest agreement",
                     "What changed"}};
        for (const HistoryEntry& entry : history_.entries) table.push_back(history_row(entry, table.size()));
        runs_->clearSelection();
        fill_table(*runs_, table,
                   {"When the run began, as its file records it.", "The suite's version.",
                    "The suite's git commit.", "A breach is a failure after a run that did not fail.",
                    "The lowest pass rate of any route in any eval.",
                    "The lowest chance, on any route, that two repeats match."});
        for (int row = 0; row < runs_->rowCount(); ++row)
            cell_at(*runs_, row, gate_column).colour = tone::of_verdict(history_.entries[row].verdict);
        const auto breach = std::ranges::find(history_.entries, true, &HistoryEntry::first_breach);
        runs_->selectRow(breach == history_.entries.end()
                             ? runs_->rowCount() - 1
                             : static_cast<int>(breach - history_.entries.begin()));
    }
    std::string caption = "Select a run to compare it with the one before, or two with Ctrl or Shift.";
    if (session_.phase() == Session::Phase::Running)
        caption += " The run under way is as it was when this was read.";
    if (history_.entries.empty()) caption = "The runs that lie beside the open suite or run appear here.";
    if (!history_.unreadable.empty())
        caption += " " + counted(std::ssize(history_.unreadable), "file") +
                   " could not be read: " + printable(history_.unreadable[0]);
    runs_panel_->set_caption(to_qt(caption));
    show_trend();
    compare_selected();
}

OldAndNew<QString> HistoryPage::selected() const {
    const QModelIndexList rows = runs_->selectionModel()->selectedRows();
    if (rows.isEmpty()) return {};
    const auto [first, last] = std::ranges::minmax(rows, {}, &QModelIndex::row);
    const HistoryEntry& newer = history_.entries[last.row()];
    return {to_qt(first == last ? newer.compared_with : history_.entries[first.row()].path),
            to_qt(newer.path)};
}

void HistoryPage::compare_selected() {
    const OldAndNew<QString> paths = selected();
    for (QPushButton* each : buttons_) each->setEnabled(!paths.after.isEmpty());
    comparing_.drop();
    chart_->set_chart({});
    findings_panel_->set_title("Comparison");
    for (Panel* panel : {findings_panel_, chart_panel_}) panel->set_caption({});
    findings_->show_notes({});
    if (paths.after.isEmpty()) return;
    if (paths.before.isEmpty())
        return findings_->show_notes({{"", "There is no earlier run to compare this one with."}});
    if (std::ranges::any_of(history_.entries, [&](const HistoryEntry& entry) {
            return entry.is_sequential &&
                   (to_qt(entry.path) == paths.before || to_qt(entry.path) == paths.after);
        }))
        return findings_->show_notes(
            {{"", "A sequential run has no rates to compare. Open it to see what it found."}});
    comparing_.add([this, paths, texts = session_.texts()] {
        const Baseline baseline(open_run(paths.before.toStdString(), texts),
                                *open_run(paths.after.toStdString(), texts).run, texts, Depth::Full);
        return [this, comparison = baseline.comparison()] { show_comparison(comparison); };
    });
}

void HistoryPage::show_comparison(const Comparison& comparison) {
    const auto number_of = [&](const std::string& path) {
        return std::to_string(std::ranges::find(history_.entries, path, &HistoryEntry::path) -
                              history_.entries.begin() + 1);
    };
    findings_panel_->set_title(to_qt(comparison_title(comparison.verdict()) + " from #" +
                                     number_of(comparison.paths.before) + " to #" +
                                     number_of(comparison.paths.after)));
    findings_panel_->set_caption("A listed change came with the result; that does not show it caused it.");
    std::vector<Note> notes;
    for (const EvalComparison& eval : comparison.evals) describe_eval(eval, notes);
    if (!comparison.unmatched_evals.empty())
        notes.push_back(
            {"", "Evals in only one run: " + join(comparison.unmatched_evals) + ".", tone::ink, true});
    findings_->show_notes(notes);
    chart_->set_chart(comparison_lanes(comparison.evals, *session_.analysis()->suite));
    chart_panel_->set_caption(chart_caption(chart_->shown()));
}

}  // namespace isoprobe
