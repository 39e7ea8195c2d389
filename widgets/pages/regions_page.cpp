#include "widgets/pages/regions_page.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QHeaderView>
#include <QTableWidget>

#include "engine/base/text.h"
#include "engine/report/wording.h"
#include "engine/routing/routing_report.h"
#include "widgets/pages/panel.h"
#include "widgets/pages/plain_document.h"

namespace isoprobe {
namespace {

QColor pair_colour(const RoutePair& pair) {
    if (pair.finding == RoutePair::Finding::Differs) return theme::bad;
    if (pair.finding != RoutePair::Finding::NoDifferenceFound) return theme::muted;
    return pair.outright ? theme::good : theme::doubt;
}

QTableWidgetItem* matrix_cell(const std::string& finding, Figure agreement, QColor colour,
                              const std::string& tip) {
    auto* cell = new QTableWidgetItem(to_qt(finding + "\n" + percent(agreement)));
    cell->setTextAlignment(Qt::AlignCenter);
    cell->setToolTip(plain_tooltip(to_qt(printable(tip, 600))));
    cell->setForeground(colour.darker(115));
    colour.setAlpha(34);
    cell->setBackground(colour);
    return cell;
}

void fill_matrix(QTableWidget& matrix, const Suite& suite, const EvalResult& result, const Routing& routing) {
    const auto count = static_cast<int>(result.routes.size());
    matrix.setRowCount(count);
    matrix.setColumnCount(count);
    std::map<int, int> places;
    QStringList names, labels;
    for (const RouteResult& route : result.routes) {
        const Route& spec = suite.routes[route.route];
        const int place = places[route.route] = static_cast<int>(names.size());
        names.append(to_qt(printable(spec.name, 24)));
        labels.append(names.back() + (spec.region.empty() ? "" : to_qt("\n" + printable(spec.region, 32))));
        const auto state = static_cast<std::size_t>(route.stability);
        matrix.setItem(place, place,
                       matrix_cell(std::array{"repeats itself", "varies", "unknown"}.at(state),
                                   routing.agreement[place][place],
                                   std::array{theme::good, theme::bad, theme::muted}.at(state),
                                   spec.name + " against itself: " + route_state(result, route)));
    }
    matrix.setHorizontalHeaderLabels(names);
    matrix.setVerticalHeaderLabels(labels);
    for (const RoutePair& pair : result.pairs) {
        const int first = places[pair.first];
        const int second = places[pair.second];
        QTableWidgetItem* cell = matrix_cell(pair_verdict(result, pair), routing.agreement[first][second],
                                             pair_colour(pair), pair_sentence(suite, result, pair));
        matrix.setItem(first, second, cell);
        matrix.setItem(second, first, cell->clone());
    }
}

}  // namespace

RegionsPage::RegionsPage(QWidget* parent)
    : QWidget(parent),
      evals_(new QComboBox),
      matrix_(new QTableWidget),
      pairs_(new NotesView),
      cache_(new NotesView) {
    matrix_->setEditTriggers(QAbstractItemView::NoEditTriggers);
    matrix_->setSelectionMode(QAbstractItemView::NoSelection);
    matrix_->setTabKeyNavigation(false);
    matrix_->setStyleSheet(
        "QTableView { gridline-color: white; } QHeaderView, QTableCornerButton::section { background: white; "
        "border: none; }");
    for (QHeaderView* header : {matrix_->horizontalHeader(), matrix_->verticalHeader()})
        header->setSectionResizeMode(QHeaderView::Stretch);
    matrix_->horizontalHeader()->setMinimumSectionSize(
        fontMetrics().horizontalAdvance("no difference found") + 14);
    matrix_->verticalHeader()->setMinimumSectionSize(fontMetrics().height() * 2 + 12);
    evals_->setAccessibleName("Eval");
    evals_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    auto* panel = new Panel("Compatibility matrix", matrix_);
    panel->set_caption(
        "Each figure is the chance that two replies to one case are equal, at the eval's level.");
    panel->add_control(evals_);
    page_layout(this)->addWidget(
        split(Qt::Horizontal, {{panel, 64},
                               {split(Qt::Vertical, {{new Panel("Real difference, or noise", pairs_), 64},
                                                     {new Panel("Cache misses", cache_), 36}}),
                                36}}));
    connect(evals_, &QComboBox::currentIndexChanged, this, &RegionsPage::show_eval);
}

void RegionsPage::show_analysis(const std::shared_ptr<const Analysis>& analysis) {
    if (analysis == analysis_) return;
    const bool same_suite = analysis_ && analysis_->suite == analysis->suite;
    analysis_ = analysis;
    if (!same_suite) {
        const QSignalBlocker quiet(evals_);
        const QString chosen = evals_->currentText();
        evals_->clear();
        for (const Eval& eval : analysis->suite->evals) evals_->addItem(to_qt(printable(eval.name, 40)));
        evals_->setCurrentText(chosen);
        evals_->setVisible(evals_->count() > 1);
    }
    show_eval();
}

void RegionsPage::show_prices(const QString& run_path, const RequestPrices& prices) {
    priced_run_ = run_path.toStdString();
    prices_ = prices;
    if (analysis_) show_eval();
}

void RegionsPage::show_eval() {
    const Suite& suite = *analysis_->suite;
    const EvalResult& result = analysis_->evals.at(evals_->currentIndex());
    const bool priced = priced_run_ == analysis_->path && result.eval < std::ssize(prices_);
    const Routing routing =
        analyse_routing(*analysis_, result, priced ? prices_[result.eval] : std::map<int, double>());
    fill_matrix(*matrix_, suite, result, routing);

    std::vector<Note> notes;
    for (const RoutePair& pair : result.pairs)
        notes.push_back({"● ", pair_sentence(suite, result, pair), pair_colour(pair), true});
    if (notes.empty()) notes.push_back({"", "There is one route, so there is no pair to compare."});
    pairs_->show_notes(notes);
    notes.clear();
    for (const std::string& sentence :
         routing.cache ? cache_sentences(suite, *routing.cache)
                       : Names{"This needs two replies to a case, from a run that is not a diagnosis."})
        notes.push_back({"", sentence, theme::ink, true});
    cache_->show_notes(notes);
}

}  // namespace isoprobe
