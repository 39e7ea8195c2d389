#include "widgets/pages/variant_bar_delegate.h"

#include <QPainter>

#include "engine/report/document/wording.h"
#include "widgets/models/cases_model.h"
#include "widgets/models/theme.h"

namespace isoprobe {

void VariantBarDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option,
                               const QModelIndex& index) const {
    if (index.column() < CasesModel::FirstRouteColumn) {
        QStyleOptionViewItem unfocused = option;
        unfocused.state &= ~QStyle::State_HasFocus;
        return QStyledItemDelegate::paint(painter, unfocused, index);
    }
    painter->save();
    if ((option.state & QStyle::State_Selected) != 0)
        painter->fillRect(option.rect, theme::selection.shown());
    const QRectF bar = QRectF(option.rect).adjusted(4, 3, -4, -3);
    painter->fillRect(bar, theme::paper.shown());
    painter->setPen(theme::rule);
    painter->drawRect(bar.adjusted(0, 0, -1, -1));

    const auto counts = index.data(CasesModel::CountsRole).value<QList<int>>();
    const auto failing = index.data(CasesModel::FailingRole).value<QList<bool>>();
    const double reply_width = bar.width() / index.data(CasesModel::RolloutsRole).toInt();
    double left = bar.left();
    for (int variant = 0; variant < counts.size(); ++variant) {
        if (counts[variant] == 0) continue;
        const QRectF segment(left, bar.top(), reply_width * counts[variant], bar.height());
        left = segment.right();
        painter->fillRect(segment, theme::variant_colour(variant).shown());
        const QString letter = to_qt(variant_label(variant));
        const QString cross = failing[variant] ? " ✗" : "";
        painter->setPen(theme::ink);
        for (const QString& label : {QString("%1 ×%2%3").arg(letter).arg(counts[variant]).arg(cross),
                                     QString(letter + cross), letter}) {
            if (option.fontMetrics.horizontalAdvance(label) > segment.width()) continue;
            painter->drawText(segment, Qt::AlignCenter, label);
            break;
        }
    }
    if ((option.state & QStyle::State_HasFocus) != 0) {
        painter->setPen(theme::accent);
        painter->drawRect(bar.adjusted(-1, -1, 0, 0));
    }
    painter->restore();
}

}  // namespace isoprobe
