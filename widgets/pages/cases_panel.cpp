#include "widgets/pages/cases_panel.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLineEdit>
#include <QShortcut>
#include <QSpinBox>
#include <QToolButton>
#include <set>

#include "engine/report/document/route_rows.h"
#include "engine/workflows/baseline_run.h"
#include "engine/workflows/examples.h"
#include "widgets/models/cases_model.h"
#include "widgets/pages/variant_bar_delegate.h"
#include "widgets/parts/elided_label.h"
#include "widgets/parts/tables.h"
#include "widgets/state/memory.h"

namespace isoprobe {

CasesPanel::CasesPanel(const Session& session, Selection& selection)
    : session_(session), selection_(selection), model_(new CasesModel(this)), table_(new QTableView) {
    table_->setModel(model_);
    table_->setItemDelegate(new VariantBarDelegate(this));
    table_->setAccessibleName("Cases by route");
    style_table(*table_, "cases");
    table_->setSelectionMode(QAbstractItemView::SingleSelection);

    table_->setSortingEnabled(true);
    table_->sortByColumn(recall("layout/cases/sorted by").toInt(),
                         static_cast<Qt::SortOrder>(recall("layout/cases/order").toBool()));

    auto* body = new QWidget;
    body->setAccessibleName("Cases");
    auto* layout = new QVBoxLayout(body);
    layout->setContentsMargins({});
    layout->setSpacing(3);
    layout->addWidget(filters_ = build_filters());
    layout->addWidget(chip_ = build_chip());
    layout->addWidget(table_, 1);
    auto* panel = new Panel("Cases by route", body);
    QToolButton* more = toggle("More filters", "Filter by what served a reply, and by its latency",
                               [this] { filters_->setVisible(filters_->isHidden()); });
    filters_->setVisible(more->isChecked());
    for (QWidget* control : std::initializer_list<QWidget*>{search_, kind_, more})
        panel->add_control(control);
    (new QVBoxLayout(this))->addWidget(panel);
    this->layout()->setContentsMargins({});

    connect(table_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            [this](const QModelIndex& row) {
                if (!is_following_ && row.isValid()) selection_.select_case(model_->case_at(row.row()));
            });
    connect(table_->horizontalHeader(), &QHeaderView::sortIndicatorChanged, this,
            [this](int column, Qt::SortOrder order) {
                remember("layout/cases/sorted by", column);
                remember("layout/cases/order", order == Qt::DescendingOrder);
                follow_selection();
            });
    // Qt has no key for a click on a header.
    new QShortcut(
        Qt::Key_S, table_,
        [this] {
            const int column = std::max(0, table_->currentIndex().column());
            const QHeaderView& header = *table_->horizontalHeader();
            const bool rises =
                header.sortIndicatorSection() == column && header.sortIndicatorOrder() == Qt::AscendingOrder;
            table_->sortByColumn(column, rises ? Qt::DescendingOrder : Qt::AscendingOrder);
        },
        Qt::WidgetShortcut);
    new QShortcut(Qt::Key_Escape, this, [this] { show_all(); });
}

QWidget* CasesPanel::build_filters() {
    search_ = new QLineEdit;
    search_->setAccessibleName("Search");
    search_->setPlaceholderText("Search prompts, replies");
    search_->setClearButtonEnabled(true);
    search_->setFixedWidth(fontMetrics().horizontalAdvance(search_->placeholderText()) + 40);
    kind_ = choice_box(
        "Show",
        {"All cases", "Outputs differ", "Some reply fails", "Replies missing", "Changed since baseline"}, 13);
    attribute_ = choice_box("Served with", {}, 30);
    latency_ = new QSpinBox;
    latency_->setAccessibleName("Slower than");
    latency_->setRange(0, 3'600'000);
    latency_->setSingleStep(100);
    latency_->setSuffix(" ms");
    connect(search_, &QLineEdit::textChanged, this, &CasesPanel::search);
    connect(search_, &QLineEdit::returnPressed, table_, qOverload<>(&QWidget::setFocus));
    connect(attribute_, &QComboBox::currentIndexChanged, this, &CasesPanel::search);
    connect(latency_, &QSpinBox::valueChanged, this, &CasesPanel::search);
    connect(kind_, &QComboBox::currentIndexChanged, this, &CasesPanel::show_rows);
    return row_of({short_label("caption", "A reply with"), attribute_, short_label("caption", "slower than"),
                   latency_, nullptr});
}

QWidget* CasesPanel::build_chip() {
    auto* chip = new QFrame;
    chip->setObjectName("chip");
    chip_text_ = new ElidedLabel(Qt::ElideRight, "filter");
    auto* clear = new QToolButton;
    clear->setText("Show all");
    clear->setToolTip("Clear the selection and the filters (Esc)");
    connect(clear, &QToolButton::clicked, this, &CasesPanel::show_all);
    auto* row = new QHBoxLayout(chip);
    row->setContentsMargins(8, 0, 0, 0);
    row->addWidget(chip_text_, 1);
    row->addWidget(clear);
    return chip;
}

QWidget* CasesPanel::table() const {
    return table_;
}

void CasesPanel::start_search() {
    search_->setFocus();
    search_->selectAll();
}

void CasesPanel::clear_filters() {
    guessed_case_.reset();
    const std::array quiet{QSignalBlocker(search_), QSignalBlocker(kind_), QSignalBlocker(attribute_),
                           QSignalBlocker(latency_)};
    search_->clear();
    kind_->setCurrentIndex(All);
    attribute_->setCurrentIndex(0);
    latency_->setValue(0);
    searching_.drop();
    found_.clear();
}

void CasesPanel::show_all() {
    clear_filters();
    selection_.select_route(std::nullopt);
}

void CasesPanel::offer_attributes() {
    constexpr std::size_t most_offered = 200;
    std::set<QStringList> pairs;
    const auto add = [&](const std::string& attribute, const std::map<std::string, int>& values) {
        for (auto value = values.begin(); value != values.end() && pairs.size() < most_offered; ++value)
            pairs.insert({to_qt(attribute), to_qt(value->first)});
    };
    for (const RouteResult& route : result().routes) {
        add(finish_reason_attribute, route.finish_reasons);
        for (const auto& [attribute, values] : route.served) add(attribute, values);
        for (const auto& [attribute, values] : route.attributes) add(attribute, values);
    }
    if (attribute_->view()->isVisible()) return;
    const QSignalBlocker quiet(attribute_);
    const QVariant chosen = attribute_->currentData();
    attribute_->clear();
    attribute_->addItem("any model, fingerprint or region");
    for (const QStringList& pair : pairs)
        attribute_->addItem(one_line(pair.join(": ").toStdString(), 90), pair);
    attribute_->setCurrentIndex(std::max(0, attribute_->findData(chosen)));
}

ReplyQuery CasesPanel::query() const {
    const QStringList pair = attribute_->currentData().toStringList();
    return {search_->text().toStdString(), pair.value(0).toStdString(), pair.value(1).toStdString(),
            latency_->value(), selection_.route()};
}

void CasesPanel::refresh() {
    offer_attributes();
    // Until the search ends, the last result stands if it is of the same cases.
    if (found_.size() != result().cases.size()) found_.clear();
    show_rows();
    if (!query().asks_nothing()) search();
}

void CasesPanel::search() {
    if (query().asks_nothing()) {
        searching_.drop();
        found_.clear();
        return show_rows();
    }
    searching_.replace([this, run = session_.opened().run, eval = selection_.eval(), asked = query()] {
        return [this, run, eval, found = search_cases(*run, eval, asked)] {
            if (run != session_.opened().run || eval != selection_.eval()) return;
            found_ = found;
            show_rows();
        };
    });
}

bool CasesPanel::is_of_kind(int case_index) const {
    const CaseResult& each = result().cases[case_index];
    const Baseline* baseline = session_.opened().baseline.get();
    const auto any_route = [&](auto has) { return std::ranges::any_of(each.routes, has); };
    switch (kind_->currentIndex()) {
        case Differing: return each.variants.size() > 1;
        case Failing: return any_route([](const CaseOnRoute& cell) { return cell.passes < cell.scored; });
        case Missing: return any_route([](const CaseOnRoute& cell) { return cell.ok < cell.planned; });
        case Changed:
            return baseline != nullptr &&
                   (baseline->of_case(result().eval, case_index) == nullptr ||
                    baseline->new_replies(result(), case_index) > 0 ||
                    std::abs(baseline->shift(result(), case_index).value_or(0)) > 1e-9);
        default: return true;
    }
}

void CasesPanel::show_rows() {
    const Focus& focus = selection_.focus();
    is_following_ = true;
    model_->show_cases(
        session_.opened(), selection_.eval(),
        [&](int index) {
            return (found_.empty() || found_[index]) && (!focus.keeps || focus.keeps(result(), index)) &&
                   is_of_kind(index);
        },
        selection_.route());
    is_following_ = false;
    table_->setColumnHidden(CasesModel::PassedColumn,
                            !session_.analysis()->suite->evals[selection_.eval()].is_scored());
    table_->setColumnHidden(CasesModel::ChangeColumn, !session_.opened().baseline);
    order_route_columns();
    fit_columns();

    QStringList reasons;
    if (!focus.description.isEmpty()) reasons.append(focus.description);
    if (kind_->currentIndex() != All) reasons.append(kind_->currentText().toLower());
    if (kind_->currentIndex() == Changed && !session_.opened().baseline) reasons.last() += " (none is set)";
    if (!found_.empty())
        reasons.append(search_->text().isEmpty() ? "with such a reply" : "that match the search");
    chip_->setVisible(!reasons.isEmpty() || selection_.route());
    chip_text_->show_text(
        reasons.isEmpty()
            ? "One route is selected."
            : QString("Filtered to %1 of %2 cases: ").arg(model_->rowCount()).arg(result().cases.size()) +
                  reasons.join("; ") + ". The charts count all.");
    follow_selection();
}

/// As the charts' rows are, so that a failing route is in view among many.
void CasesPanel::order_route_columns() {
    QHeaderView& header = *table_->horizontalHeader();
    int place = CasesModel::FirstRouteColumn;
    for (const RouteRow& row : route_rows(*session_.analysis(), selection_.eval()))
        header.moveSection(header.visualIndex(CasesModel::FirstRouteColumn +
                                              static_cast<int>(result().column_of(row.route().route))),
                           place++);
}

void CasesPanel::fit_columns() {
    const QFontMetrics metrics(scaled(font(), 1, true));
    const int routes = model_->columnCount() - CasesModel::FirstRouteColumn;
    for (int column = CasesModel::VariantsColumn; column < model_->columnCount(); ++column) {
        const QString title = model_->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString().left(18);
        const int least =
            model_->route_at(column)
                ? metrics.horizontalAdvance(routes > 4 ? "A ×10 ✗" : "A ×100 ✗  B") + 8
                : fontMetrics().horizontalAdvance(column == CasesModel::PassedColumn ? "100 of 100" : "") + 8;
        size_column(
            *table_, column,
            std::max(least, fontMetrics().horizontalAdvance(title) + (model_->route_at(column) ? 36 : 14)));
    }
    table_->horizontalHeader()->setSectionResizeMode(
        CasesModel::CaseColumn, routes <= 4 ? QHeaderView::Stretch : QHeaderView::Interactive);
    if (routes > 4) size_column(*table_, CasesModel::CaseColumn, 190);
}

void CasesPanel::follow_selection() {
    // While rows fill in, a selection that jumps would be hard to read.
    const bool guess_again =
        selection_.case_index() == guessed_case_ && session_.phase() == Session::Phase::Done;
    int row = guess_again ? -1 : model_->row_of(selection_.case_index().value_or(-1));
    if (row < 0 && model_->rowCount() > 0) {
        // The case with the largest second variant tells the most.
        const auto weight = [&](int place) {
            const std::vector<Variant>& variants = result().cases[model_->case_at(place)].variants;
            return variants.size() < 2 ? 0 : variants[1].total;
        };
        row = 0;
        for (int place = 1; place < model_->rowCount(); ++place)
            row = weight(place) > weight(row) ? place : row;
        // Unless one shows the trouble that the headline names.
        if (const std::vector<RankedRoute> routes = rank_routes(*session_.analysis()->suite, result());
            session_.phase() == Session::Phase::Done && !routes.empty() &&
            routes[0].trouble == Trouble::Failed) {
            for (const Example& example : examples_of(session_.opened(), result(), routes[0], 1))
                row = model_->row_of(example.case_index) < 0 ? row : model_->row_of(example.case_index);
        }
        guessed_case_ = model_->case_at(row);
    }
    if (row < 0) return;
    is_following_ = true;
    if (row != table_->currentIndex().row())
        table_->setCurrentIndex(model_->index(row, std::max(0, table_->currentIndex().column())));
    is_following_ = false;
    selection_.select_case(model_->case_at(row));
}

}  // namespace isoprobe
