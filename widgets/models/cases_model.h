#pragma once

#include <QAbstractTableModel>
#include <functional>

#include "engine/workflows/opened_run.h"

namespace isoprobe {

/// A row for each case of one eval, and a column for each route. It sorts and filters by itself, since a
/// proxy takes too long over a hundred thousand cases.
class CasesModel : public QAbstractTableModel {
public:
    enum Column { CaseColumn, VariantsColumn, PassedColumn, ChangeColumn, FirstRouteColumn };
    enum Role {
        CountsRole = Qt::UserRole,  ///< QList<int>: the route's replies for each variant of the case
        FailingRole,                ///< QList<bool>: whether that variant fails
        RolloutsRole
    };
    using Filter = std::function<bool(int case_index)>;

    using QAbstractTableModel::QAbstractTableModel;

    /// Views keep their place unless the columns change.
    void show_cases(OpenedRun run, int eval, const Filter& keeps, std::optional<int> selected_route);
    int case_at(int row) const { return rows_[row]; }
    /// Negative if it is filtered out.
    int row_of(int case_index) const;
    /// Nothing for a column that is no route's.
    std::optional<int> route_at(int column) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    void sort(int column, Qt::SortOrder order) override;

private:
    const EvalResult& result() const { return run_.analysis->evals[eval_]; }
    const Eval& eval() const { return run_.analysis->suite->evals[eval_]; }
    void put_in_order(std::vector<int>& cases) const;
    double sort_key(int case_index) const;
    QVariant route_data(const CaseResult& each, int column, int role) const;
    QString summary(int case_index, int column, bool in_words) const;
    QString change(int case_index, bool in_words) const;

    OpenedRun run_;
    int eval_ = 0;
    std::optional<int> selected_route_;
    std::vector<int> rows_;
    int sorted_by_ = CaseColumn;
    Qt::SortOrder order_ = Qt::AscendingOrder;
};

}  // namespace isoprobe
