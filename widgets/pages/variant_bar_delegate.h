#pragma once

#include <QStyledItemDelegate>

namespace isoprobe {

/// Paints a route's replies to a case as one bar, with a lettered segment for each variant.
class VariantBarDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;
    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override;
};

}  // namespace isoprobe
