#include "widgets/models/cases_model.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/report/wording.h"
#include "widgets/theme.h"

namespace isoprobe {
namespace {

std::string describe_counts(const CaseResult& each, int column) {
    std::vector<std::string> parts;
    for (std::size_t index = 0; index < each.variants.size(); ++index) {
        if (const int count = each.variants[index].counts[column]; count > 0)
            parts.push_back(variant_label(index) + " ×" + std::to_string(count));
    }
    return parts.empty() ? "no replies" : printable(join(parts));
}

}  // namespace

const std::string& case_input(const Case& each) {
    const auto last = std::ranges::find(each.messages.rbegin(), each.messages.rend(), "user", &Message::role);
    return last == each.messages.rend() ? each.name : last->content;
}

bool CasesModel::set_analysis(std::shared_ptr<const Analysis> analysis, int eval) {
    if (analysis_ && eval == eval_ && analysis->path == analysis_->path &&
        (analysis->suite == analysis_->suite || *analysis->suite == *analysis_->suite) &&
        analysis->untested_fallbacks == analysis_->untested_fallbacks) {
        analysis_ = std::move(analysis);
        emit dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
        return false;
    }
    beginResetModel();
    analysis_ = std::move(analysis);
    eval_ = eval;
    endResetModel();
    return true;
}

int CasesModel::rowCount(const QModelIndex& parent) const {
    return analysis_ && !parent.isValid() ? static_cast<int>(result().cases.size()) : 0;
}

int CasesModel::columnCount(const QModelIndex& parent) const {
    return analysis_ && !parent.isValid() ? FirstRouteColumn + static_cast<int>(result().routes.size()) : 0;
}

QVariant CasesModel::route_data(const CaseResult& each, int column, int role) const {
    const CaseOnRoute& cell = each.routes[column];
    if (role == Qt::DisplayRole) return to_qt(describe_counts(each, column));
    if (role == SortRole) return cell.variants;
    if (role == RolloutsRole) return eval().rollouts;
    if (role == Qt::ToolTipRole) {
        const QString passes =
            eval().is_scored() ? QString("; %1 of %2 passed").arg(cell.passes).arg(cell.scored) : "";
        return plain_tooltip(to_qt(describe_counts(each, column)) + passes);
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

QVariant CasesModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const CaseResult& each = result().cases[index.row()];
    if (index.column() >= FirstRouteColumn) return route_data(each, index.column() - FirstRouteColumn, role);
    if (index.column() == VariantsColumn) {
        if (role == Qt::TextAlignmentRole) return int{Qt::AlignCenter};
        return role == Qt::DisplayRole || role == SortRole ? QVariant(static_cast<int>(each.variants.size()))
                                                           : QVariant();
    }
    const Case& spec = eval().cases[index.row()];
    if (role == Qt::DisplayRole) return to_qt(printable(spec.name, 24) + "  " + printable(case_input(spec)));
    if (role == Qt::ToolTipRole) return plain_tooltip(to_qt(printable(case_input(spec), 600)));
    return role == SortRole ? QVariant(index.row()) : QVariant();
}

QVariant CasesModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) return {};
    if (role == Qt::TextAlignmentRole)
        return int{section == VariantsColumn ? Qt::AlignHCenter : Qt::AlignLeft} | Qt::AlignVCenter;
    if (section < FirstRouteColumn)
        return role == Qt::DisplayRole ? QVariant(section == CaseColumn ? "Case" : "Variants") : QVariant();
    return role == Qt::DisplayRole
               ? to_qt(printable(
                     analysis_->suite->routes[result().routes[section - FirstRouteColumn].route].name))
               : QVariant();
}

}  // namespace isoprobe
