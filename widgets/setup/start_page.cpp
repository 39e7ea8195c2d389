#include "widgets/setup/start_page.h"

#include <QAction>
#include <QBoxLayout>
#include <QFileInfo>
#include <QLabel>

#include "widgets/parts/panel.h"
#include "widgets/parts/tables.h"
#include "widgets/state/memory.h"

namespace isoprobe {

StartPage::StartPage()
    : cards_(row_of({})), recent_(plain_table("recent")), recent_panel_(new Panel("Recent files", recent_)) {
    QLabel* question = plain_label("question", "Does your model repeat itself?");
    question->setFont(scaled(font(), 2.2, true));
    auto* column = new QWidget;
    column->setMaximumSize(fontMetrics().height() * 82, fontMetrics().height() * 46);
    auto* layout = new QVBoxLayout(column);
    layout->setSpacing(14);
    layout->setContentsMargins(16, 24, 16, 8);
    layout->addWidget(question);
    layout->addWidget(plain_label("caption",
                                  "Measure how much it varies, find out why, and decide whether to ship. "
                                  "Drop a suite, a run, two runs or a log anywhere on this window."));
    layout->addWidget(cards_);
    layout->addWidget(recent_panel_, 1);
    auto* centred = new QHBoxLayout(this);
    centred->addStretch();
    centred->addWidget(column, 100);
    centred->addStretch();
    connect(recent_, &QTableWidget::cellActivated, this,
            [this](int row) { emit open_requested(paths_[row]); });
}

void StartPage::offer(QAction& action, const QString& description) {
    const auto trigger = [&action] { action.trigger(); };
    const QString text = action.text().remove('&');
    QPushButton* start = cards_->layout()->isEmpty() ? main_button(text, trigger) : button(text, trigger);
    start->setMinimumHeight(fontMetrics().height() * 2 + 4);
    start->setAccessibleDescription(description);
    connect(&action, &QAction::enabledChanged, start, &QWidget::setEnabled);
    auto* card = new QFrame;
    card->setObjectName("panel");
    card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    card->setMinimumHeight(fontMetrics().height() * 9);
    auto* layout = new QVBoxLayout(card);
    layout->setContentsMargins(12, 12, 12, 10);
    layout->addWidget(start);
    layout->addWidget(plain_label("caption", description));
    layout->addStretch();
    cards_->layout()->addWidget(card);
}

QWidget* StartPage::first_focus() {
    return cards_->findChild<QPushButton*>();
}

void StartPage::refresh() {
    Table rows{{"File", "Kind", "Folder"}};
    paths_.clear();
    for (const RecentFile& file : recent_files()) {
        const QFileInfo info(paths_.emplace_back(file.path));
        rows.push_back({info.fileName().toStdString(), info.suffix() == "isoprobe" ? "run" : "suite",
                        info.path().toStdString()});
    }
    fill_table(*recent_, rows);
    recent_panel_->set_caption(paths_.isEmpty() ? "The suites and runs that you open appear here."
                                                : "Double-click one, or press Enter.");
}

}  // namespace isoprobe
