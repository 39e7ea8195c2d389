#include "widgets/parts/panel.h"

#include <QApplication>
#include <QBoxLayout>
#include <QRegularExpression>
#include <QStyle>
#include <QToolButton>

#include "engine/base/error.h"
#include "engine/base/export_file.h"
#include "engine/report/formats/csv_text.h"
#include "widgets/charts/chart.h"
#include "widgets/parts/elided_label.h"
#include "widgets/parts/file_dialogs.h"
#include "widgets/parts/image_export.h"
#include "widgets/parts/tables.h"

namespace isoprobe {
namespace {

template <class Widget>
Widget* self_or_child(QWidget& widget) {
    for (QWidget* each : QList{&widget} + widget.findChildren<QWidget*>()) {
        if (auto* found = dynamic_cast<Widget*>(each)) return found;
    }
    return nullptr;
}

}  // namespace

Panel::Panel(const QString& title, QWidget* content)
    : name_(title.toLower().replace(QRegularExpression("\\W+"), " ").trimmed().replace(' ', '-')),
      content_(content),
      title_(new ElidedLabel(Qt::ElideRight, "title")),
      caption_(plain_label("caption")),
      heading_(new QHBoxLayout) {
    setObjectName("panel");
    if (content->accessibleName().isEmpty()) content->setAccessibleName(title);
    title_->show_text(title);
    title_->setMinimumHeight(fontMetrics().height() + 10);  // as tall as with a control beside it
    heading_->addWidget(title_, 1);
    heading_->setSpacing(4);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(12, 6, 10, 6);
    layout->setSpacing(2);
    layout->addLayout(heading_);
    layout->addWidget(caption_);
    layout->addWidget(content, 1);
    caption_->hide();
    const bool has_metrics =
        self_or_child<Chart>(*content) != nullptr || self_or_child<QTableView>(*content) != nullptr;
    if (has_metrics && panels_in(*content).empty()) offer_export();
    // A chart, a table and a text show no focus of their own, so their frame does.
    connect(qApp, &QApplication::focusChanged, this, [this](QWidget*, QWidget* now) {
        const bool focused = dynamic_cast<QAbstractScrollArea*>(now) != nullptr &&
                             now->objectName() != "field" && isAncestorOf(now);
        if (focused == property("focused").toBool()) return;
        setProperty("focused", focused);
        style()->polish(this);
        update();
    });
}

void Panel::offer_export() {
    const Chart* chart = self_or_child<Chart>(*content_);
    if (chart != nullptr)
        chart->lanes().findChild<QAbstractScrollArea*>()->setAccessibleName(title_->whole_text() + " chart");
    export_ = new QToolButton;
    export_->setText("↧");
    export_->setAccessibleName("Export " + title_->whole_text());
    export_->setToolTip(chart != nullptr ? "Export this chart as SVG, PNG or CSV"
                                         : "Export these rows as CSV");
    heading_->addWidget(export_);
    const QStringList filters =
        chart != nullptr ? QStringList{"SVG image (*.svg)", "PNG image (*.png)", "CSV table (*.csv)"}
                         : QStringList{"CSV table (*.csv)"};
    connect(export_, &QToolButton::clicked, this, [this, filters] {
        save_as(*this, name_, filters, [this](const QString& path) { export_to(path); });
    });
}

void Panel::export_to(const QString& path) const {
    const Chart* chart = self_or_child<Chart>(*content_);
    if (ending_of(path) == "csv") {
        const Table table =
            chart != nullptr ? table_of(chart->shown()) : table_of(*self_or_child<QTableView>(*content_));
        return write_export(path.toStdString(), csv_text(table));
    }
    if (chart == nullptr)
        throw InputError({path.toStdString()}, "a table is exported as CSV", "End the name in .csv");
    export_chart(title_->whole_text(), chart->shown(), path);
}

void Panel::set_title(const QString& title) {
    title_->show_text(title);
}

void Panel::set_caption(const QString& caption) {
    caption_->setText(caption);
    caption_->setVisible(!caption.isEmpty());
}

void Panel::keep_heading_height() {
    title_->setFixedHeight(fontMetrics().height() + 14);
    caption_->setWordWrap(false);
    caption_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    caption_->setFixedHeight(fontMetrics().height() + 2);
}

void Panel::add_control(QWidget* control) {
    heading_->insertWidget(heading_->count() - int{export_ != nullptr}, control);
}

std::vector<Panel*> panels_in(const QWidget& page) {
    std::vector<Panel*> panels;
    for (QFrame* frame : page.findChildren<QFrame*>()) {
        if (auto* panel = dynamic_cast<Panel*>(frame)) panels.push_back(panel);
    }
    return panels;
}

}  // namespace isoprobe
