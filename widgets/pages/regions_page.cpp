#include "widgets/pages/regions_page.h"

#include <QBoxLayout>

#include <QHeaderView>

#include "engine/base/text.h"
#include "engine/report/document/cause_text.h"
#include "engine/report/document/route_pairs_report.h"
#include "engine/report/document/wording.h"
#include "engine/workflows/baseline_run.h"
#include "widgets/pages/evidence_dialog.h"
#include "widgets/parts/eval_tabs.h"
#include "widgets/parts/panel.h"
#include "widgets/parts/plain_document.h"
#include "widgets/parts/tables.h"

namespace isoprobe {
namespace {

Tone pair_colour(const RoutePair& pair) {
    if (pair.finding == RoutePair::Finding::Differs) return tone::bad;
    if (pair.finding != RoutePair::Finding::NoDifferenceFound) return tone::muted;
    return pair.is_deterministic ? tone::good : tone::doubt;
}

TableCell* matrix_cell(const std::string& finding, Metric agreement, Metric was, Colour colour,
                       const std::string& tip) {
    auto* cell =
        new TableCell(to_qt(finding + "\n" + percent(agreement) + (was ? ", was " + percent(was) : "")));
    cell->setTextAlignment(Qt::AlignCenter);
    cell->setToolTip(
        plain_tooltip(one_line(tip, 600) + to_qt(agreement ? "\nTwo such replies to one case are equal " +
                                                                 percent(agreement) + " of the time."
                                                           : "")));
    cell->colour = colour;
    cell->tinted = true;
    return cell;
}

/// The baseline's agreement between the same two routes.
class EarlierAgreement {
public:
    EarlierAgreement(const Baseline* baseline, int eval) : baseline_(baseline), eval_(eval) {
        if (baseline != nullptr && baseline->compares_alike(eval))
            routing_ = analyse_routing(baseline->analysis(), *baseline->eval(eval), {});
    }

    Metric of(int first, int second) const {
        if (!routing_) return std::nullopt;
        const RouteResult* one = baseline_->route(eval_, first);
        const RouteResult* other = baseline_->route(eval_, second);
        return one == nullptr || other == nullptr
                   ? Metric()
                   : routing_->between(*baseline_->eval(eval_), one->route, other->route);
    }

private:
    const Baseline* baseline_;
    int eval_;
    std::optional<Routing> routing_;
};

void fill_matrix(QTableWidget& matrix, const Suite& suite, const EvalResult& result, const Routing& routing,
                 const EarlierAgreement& was) {
    const auto count = static_cast<int>(result.routes.size());
    matrix.setRowCount(count);
    matrix.setColumnCount(count);
    std::map<int, int> places;
    QStringList names, labels;
    for (const RouteResult& route : result.routes) {
        const Route& spec = suite.routes[route.route];
        const int place = places[route.route] = static_cast<int>(names.size());
        names.append(one_line(spec.name, 24));
        labels.append(names.back() + (spec.region.empty() ? "" : "\n" + one_line(spec.region, 32)));
        const auto state = static_cast<std::size_t>(route.stability);
        matrix.setItem(place, place,
                       matrix_cell(std::array{"repeats itself", "varies", "unknown"}.at(state),
                                   routing.agreement[place][place], was.of(route.route, route.route),
                                   std::array{tone::good, tone::bad, tone::muted}.at(state),
                                   spec.name + " against itself: " + route_state(result, route)));
    }
    matrix.setHorizontalHeaderLabels(names);
    matrix.setVerticalHeaderLabels(labels);
    for (const auto& [route, place] : places)
        matrix.verticalHeaderItem(place)->setData(Qt::DecorationRole, theme::route_dot(route));
    for (const RoutePair& pair : result.pairs) {
        const int first = places[pair.first];
        const int second = places[pair.second];
        for (const auto& [row, column] : {std::pair{first, second}, {second, first}}) {
            matrix.setItem(row, column,
                           matrix_cell(pair_verdict(result, pair), routing.agreement[first][second],
                                       was.of(pair.first, pair.second), pair_colour(pair),
                                       pair_sentence(suite, result, pair)));
        }
    }
}

}  // namespace

RegionsPage::RegionsPage(const Session& session, Selection& selection)
    : session_(session),
      selection_(selection),
      evals_(new EvalTabs(selection)),
      matrix_(new QTableWidget),
      causes_(new PlainDocument),
      pairs_(new PlainDocument),
      cache_(new PlainDocument) {
    matrix_->setEditTriggers(QAbstractItemView::NoEditTriggers);
    matrix_->setSelectionMode(QAbstractItemView::NoSelection);
    matrix_->setTabKeyNavigation(false);
    for (QHeaderView* header : {matrix_->horizontalHeader(), matrix_->verticalHeader()})
        header->setSectionResizeMode(QHeaderView::Stretch);
    matrix_->horizontalHeader()->setMinimumSectionSize(fontMetrics().horizontalAdvance("100.0%, was 100.0%") +
                                                       14);
    matrix_->verticalHeader()->setMinimumSectionSize(fontMetrics().height() * 2 + 12);
    auto* panel = new Panel("Compatibility matrix", matrix_);
    panel->set_caption(
        "The chance that two replies to one case are equal. Double-click a cell, or press Enter, for its "
        "cases.");
    panel->add_control(evals_);
    QWidget* notes = split(
        "regions-notes", Qt::Horizontal,
        {{new Panel("Real difference, or noise", pairs_), 58}, {new Panel("Cache misses", cache_), 42}});
    page_layout(this)->addWidget(
        split("regions-causes", Qt::Horizontal,
              {{new Panel("Causes", causes_), 44},
               {split("regions-pairs", Qt::Vertical, {{panel, 62}, {notes, 38}}), 56}}));
    causes_->on_link(std::bind_front(&RegionsPage::open_evidence, this));
    connect(matrix_, &QTableWidget::cellActivated, this, &RegionsPage::show_cases);
    connect(&jobs_, &Jobs::failed, this, [this](const QString& message) {
        cache_->show_notes({{"", message.toStdString()}});
    });
}

QWidget* RegionsPage::first_focus() {
    return matrix_;
}

void RegionsPage::show_prices(const QString& run_path, const RequestPrices& prices) {
    priced_run_ = run_path.toStdString();
    prices_ = prices;
    if (isVisible()) refresh();
}

void RegionsPage::show_cases(int row, int column) {
    const EvalResult& result = session_.analysis()->evals[selection_.eval()];
    if (std::max(row, column) >= std::ssize(result.routes)) return;
    const auto name = [&](int place) {
        return one_line(session_.analysis()->suite->routes[result.routes[place].route].name, 40);
    };
    selection_.show_cases(
        result.eval, result.routes[row].route,
        {row == column ? "on which " + name(row) + " varies"
                       : "with an output that only one of " + name(row) + " and " + name(column) + " gave",
         [row, column](const EvalResult& now, int index) {
             const CaseResult& each = now.cases[index];
             return row == column ? each.routes[row].variants > 1
                                  : std::ranges::any_of(each.variants, [&](const Variant& variant) {
                                        return (variant.counts[row] > 0) != (variant.counts[column] > 0);
                                    });
         }});
}

void RegionsPage::open_evidence(const QString& kind, int number) {
    const EvalResult& result = session_.analysis()->evals[selection_.eval()];
    if (kind == "cause" && number >= std::ssize(result.causes)) return;  // a live update came between
    const Cause* cause = kind == "cause" ? &result.causes[number] : nullptr;
    (new EvidenceDialog(*session_.analysis()->suite, result, cause != nullptr ? cause->routes[0] : number,
                        cause, this))
        ->show();
}

void RegionsPage::refresh() {
    const OpenedRun& run = session_.opened();
    const int eval = selection_.eval();
    evals_->show_evals(*run.analysis, false);
    causes_->show_text(attribution_text(run, eval, selection_.route()));
    const bool priced = priced_run_ == run.analysis->path && eval < std::ssize(prices_);
    jobs_.replace([this, run, eval, prices = priced ? prices_[eval] : std::map<int, double>()] {
        const EvalResult& result = run.analysis->evals[eval];
        return [this, run, &result, routing = analyse_routing(*run.analysis, result, prices),
                was = EarlierAgreement(run.baseline.get(), eval)] {
            fill_matrix(*matrix_, *run.analysis->suite, result, routing, was);
            show_sentences(*run.analysis->suite, result, routing);
        };
    });
}

void RegionsPage::show_sentences(const Suite& suite, const EvalResult& result, const Routing& routing) {
    std::vector<Note> notes;
    for (const RoutePair& pair : result.pairs) {
        const bool differs = pair.finding == RoutePair::Finding::Differs;
        if (const auto route = selection_.route(); route && pair.first != route && pair.second != route)
            continue;
        notes.push_back({differs ? "≠ " : "○ ", pair_sentence(suite, result, pair), pair_colour(pair), true});
    }
    std::stable_partition(notes.begin(), notes.end(),
                          [](const Note& note) { return note.lead_colour == tone::bad; });
    if (notes.empty()) notes.push_back({"", "There is one route, so there is no pair to compare."});
    if (notes.size() < result.pairs.size())
        notes.insert(notes.begin(),
                     {"Only the pairs of the selected route, " + suite.routes[*selection_.route()].name + ".",
                      "", tone::accent});
    pairs_->show_notes(notes);
    notes.clear();
    for (const std::string& sentence : routing.cache ? cache_sentences(suite, *routing.cache)
                                                     : Names{"This needs two replies to a case, from a run "
                                                             "that is neither sequential nor a diagnosis."})
        notes.push_back({"", sentence, tone::ink, true});
    cache_->show_notes(notes);
}

}  // namespace isoprobe
