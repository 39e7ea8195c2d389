#pragma once

#include <QAbstractTableModel>
#include <memory>

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// The last thing that the user says in a case.
const std::string& case_input(const Case& each);

/// A row for each case of one eval, and a column for each route.
class CasesModel : public QAbstractTableModel {
public:
    enum Column { CaseColumn, VariantsColumn, FirstRouteColumn };
    enum Role {
        SortRole = Qt::UserRole,
        CountsRole,   ///< QList<int>: the route's replies for each variant of the case
        FailingRole,  ///< QList<bool>: whether that variant fails
        RolloutsRole
    };

    using QAbstractTableModel::QAbstractTableModel;

    /// A later analysis of the same eval updates the cells in place, so views keep their selection.
    /// True if it was another eval or run.
    bool set_analysis(std::shared_ptr<const Analysis> analysis, int eval);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    const EvalResult& result() const { return analysis_->evals[eval_]; }
    const Eval& eval() const { return analysis_->suite->evals[eval_]; }
    QVariant route_data(const CaseResult& each, int column, int role) const;

    std::shared_ptr<const Analysis> analysis_;
    int eval_ = 0;
};

}  // namespace isoprobe
