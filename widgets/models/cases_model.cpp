#include "widgets/models/cases_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/report/document/reply_text.h"
#include "engine/report/document/wording.h"
#include "engine/workflows/baseline_run.h"
#include "widgets/models/theme.h"

namespace isoprobe {
namespace {

std::string describe_counts(const CaseResult& each, int column) {
    std::vector<std::string> parts;
    for (std::size_t index = 0; index < each.variants.size(); ++index) {
        if (const int count = each.variants[index].counts[column]; count > 0)
            parts.push_back(variant_label(index) + " ×" + std::to_string(count));
    }
    return parts.empty() ? "no replies" : join(parts);
}

std::pair<int, int> passes_and_scored(const CaseResult& each) {
    std::pair<int, int> sums;
    for (const CaseOnRoute& cell : each.routes) sums = {sums.first + cell.passes, sums.second + cell.scored};
    return sums;
}

}  // namespace

void CasesModel::show_cases(OpenedRun run, int eval, const Filter& keeps, std::optional<int> selected_route) {
    const EvalResult& next = run.analysis->evals[eval];
    const auto name_in = [](const OpenedRun& of) {
        return [&of](const RouteResult& route) { return of.analysis->suite->routes[route.route].name; };
    };
    const bool same_shape = run_ && eval == eval_ && next.cases.size() == result().cases.size() &&
                            std::ranges::equal(next.routes, result().routes, {}, name_in(run), name_in(run_));
    if (!same_shape) beginResetModel();
    run_ = std::move(run);
    eval_ = eval;
    selected_route_ = selected_route;
    std::vector<int> rows;
    for (int index = 0; index < std::ssize(result().cases); ++index) {
        if (keeps(index)) rows.push_back(index);
    }
    put_in_order(rows);
    if (!same_shape) {
        rows_ = std::move(rows);
        return endResetModel();
    }
    // Rows come and go at the end, and then all of them change.
    const int had = static_cast<int>(rows_.size());
    const int has = static_cast<int>(rows.size());
    if (has != had) {
        has > had ? beginInsertRows({}, had, has - 1) : beginRemoveRows({}, has, had - 1);
        rows_.resize(has);
        has > had ? endInsertRows() : endRemoveRows();
    }
    rows_ = std::move(rows);
    if (has > 0) emit dataChanged(index(0, 0), index(has - 1, columnCount() - 1));
    emit headerDataChanged(Qt::Horizontal, 0, columnCount() - 1);
}

int CasesModel::row_of(int case_index) const {
    const auto found = std::ranges::find(rows_, case_index);
    return found == rows_.end() ? -1 : static_cast<int>(found - rows_.begin());
}

std::optional<int> CasesModel::route_at(int column) const {
    return column < FirstRouteColumn ? std::nullopt
                                     : std::optional(result().routes[column - FirstRouteColumn].route);
}

int CasesModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(rows_.size());
}

int CasesModel::columnCount(const QModelIndex& parent) const {
    return run_ && !parent.isValid() ? FirstRouteColumn + static_cast<int>(result().routes.size()) : 0;
}

double CasesModel::sort_key(int case_index) const {
    const CaseResult& each = result().cases[case_index];
    if (sorted_by_ == VariantsColumn) return static_cast<double>(each.variants.size());
    if (sorted_by_ == PassedColumn) {
        const auto [passes, scored] = passes_and_scored(each);
        return scored == 0 ? 2 : double(passes) / scored;
    }
    if (sorted_by_ == ChangeColumn && run_.baseline)  // new outputs only break ties
        return run_.baseline->shift(result(), case_index).value_or(0) -
               1e-9 * run_.baseline->new_replies(result(), case_index);
    if (sorted_by_ < FirstRouteColumn || sorted_by_ >= columnCount()) return case_index;
    return each.routes[sorted_by_ - FirstRouteColumn].variants;
}

void CasesModel::put_in_order(std::vector<int>& cases) const {
    std::vector<std::pair<double, int>> keyed;
    keyed.reserve(cases.size());
    for (const int index : cases)
        keyed.emplace_back((order_ == Qt::AscendingOrder ? 1 : -1) * sort_key(index), index);
    if (!std::ranges::is_sorted(keyed)) std::ranges::sort(keyed);
    std::ranges::transform(keyed, cases.begin(), &std::pair<double, int>::second);
}

void CasesModel::sort(int column, Qt::SortOrder order) {
    sorted_by_ = column;
    order_ = order;
    if (rows_.empty()) return;
    put_in_order(rows_);
    emit dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
}

QVariant CasesModel::route_data(const CaseResult& each, int column, int role) const {
    const CaseOnRoute& cell = each.routes[column];
    if (role == Qt::DisplayRole) return to_qt(describe_counts(each, column));
    if (role == RolloutsRole) return std::max(eval().rollouts, cell.planned);
    if (role == Qt::ToolTipRole) {
        return plain_tooltip(to_qt(
            fmt::format("{} of {} replies came, with {}: {}.", cell.ok, cell.planned,
                        counted(cell.variants, "distinct output"), printable(describe_counts(each, column))) +
            (eval().is_scored() ? fmt::format(" {} of {} passed.", cell.passes, cell.scored) : "")));
    }
    if (role != CountsRole && role != FailingRole) return {};
    QList<int> counts;
    QList<bool> failing;
    for (const Variant& variant : each.variants) {
        counts.append(variant.counts[column]);
        failing.append(variant.scored > 0 && variant.passes == 0);
    }
    return role == CountsRole ? QVariant::fromValue(counts) : QVariant::fromValue(failing);
}

QString CasesModel::change(int case_index, bool in_words) const {
    if (!run_.baseline) return {};
    if (run_.baseline->of_case(eval_, case_index) == nullptr)
        return in_words ? "The baseline lacks this case." : "new case";
    const double points = 100 * run_.baseline->shift(result(), case_index).value_or(0);
    const int fresh = run_.baseline->new_replies(result(), case_index);
    if (in_words) {
        return to_qt((eval().is_scored()
                          ? fmt::format("Its pass rate moved by {:+.1f} points since the baseline. ", points)
                          : "") +
                     counted(fresh, "reply", "replies") + " had an output that the baseline never gave.");
    }
    if (std::abs(points) > 1e-9)
        return to_qt(fmt::format("{} {:.0f}", points < 0 ? "▼" : "▲", std::max(1.0, std::abs(points))));
    return fresh > 0 ? QString("%1 new").arg(fresh) : "";
}

QString CasesModel::summary(int case_index, int column, bool in_words) const {
    const CaseResult& each = result().cases[case_index];
    const Case& spec = eval().cases[case_index];
    if (column == ChangeColumn) return change(case_index, in_words);
    if (column == CaseColumn) {
        const std::string& input = case_input(spec);
        if (in_words) return one_line(input, 600);
        return &input == &spec.name ? one_line(input) : one_line(spec.name, 24) + "  " + one_line(input);
    }
    if (column == VariantsColumn) {
        return in_words ? to_qt("This case got " + counted(std::ssize(each.variants), "distinct output") +
                                " over all routes.")
                        : QString::number(each.variants.size());
    }
    const auto [passes, scored] = passes_and_scored(each);
    return QString(in_words ? "%1 of its %2 scored replies passed, over all routes." : "%1 of %2")
        .arg(passes)
        .arg(scored);
}

QVariant CasesModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const int case_index = rows_[index.row()];
    if (index.column() >= FirstRouteColumn)
        return route_data(result().cases[case_index], index.column() - FirstRouteColumn, role);
    if (role == Qt::TextAlignmentRole && index.column() != CaseColumn) return int{Qt::AlignCenter};
    if (role == Qt::ToolTipRole) return plain_tooltip(summary(case_index, index.column(), true));
    return role == Qt::DisplayRole ? summary(case_index, index.column(), false) : QVariant();
}

QVariant CasesModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) return {};
    const std::optional<int> route = route_at(section);
    if (role == Qt::TextAlignmentRole)
        return int{section == CaseColumn || route ? Qt::AlignLeft : Qt::AlignHCenter} | Qt::AlignVCenter;
    if (route) {
        const QString name = one_line(run_.analysis->suite->routes[*route].name, 60);
        if (role == Qt::DecorationRole) return theme::route_dot(*route);
        if (role == Qt::FontRole && route == selected_route_) return scaled(QFont(), 1, true);
        if (role == Qt::ToolTipRole)
            return plain_tooltip(
                name + ": a letter for each distinct output, with how often it came. ✗ marks a wrong one.");
        return role == Qt::DisplayRole ? name : QVariant();
    }
    if (role == Qt::ToolTipRole) {
        return std::array{
            "The case's name and input.", "How many distinct outputs the case got, over all routes.",
            "How many of its scored replies passed, over all routes.",
            "How its pass rate moved since the baseline, in points; else how many replies are new."}
            .at(section);
    }
    return role == Qt::DisplayRole ? std::array{"Case", "Variants", "Passed", "Change"}.at(section)
                                   : QVariant();
}

}  // namespace isoprobe
