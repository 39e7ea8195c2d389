#include "widgets/pages/guard_view.h"

#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QPushButton>

#include "engine/base/text.h"
#include "engine/report/document/receipt_reports.h"
#include "widgets/pages/guard_bar.h"
#include "widgets/parts/panel.h"
#include "widgets/parts/plain_document.h"

namespace isoprobe {
namespace {

std::string route_standing(const GuardAnswer& answer, const std::string& route) {
    const auto in = [&](const Names& names) { return std::ranges::count(names, route) > 0; };
    if (!in(answer.routes)) return "not judged";
    if (in(answer.groups.divergent)) return answer.accepted ? "divergent, accepted" : "divergent";
    if (in(answer.allowed_routes)) return "allowed";
    return in(answer.uncovered) ? "not covered" : "halted";
}

std::vector<Note> reading_notes(const GuardReading& reading) {
    if (!reading.answer) return {{"", reading.error}};
    const GuardAnswer& answer = *reading.answer;
    std::vector<Note> notes{{name_of(answer.verdict), "", guard_colour(answer)}, {"", answer.directive}};
    for (const std::string& detail : guard_details(answer)) notes.push_back({"", detail, tone::ink, true});
    if (answer.routes != reading.all_routes) {
        const std::string routes = join(answer.routes, ",");
        notes.push_back({"Restricted here only. ",
                         "A router gets this answer with `isoprobe guard --routes " + routes +
                             "` or /guard?routes=" + routes,
                         tone::accent, true});
    }
    if (reading.suite_path.empty()) {
        notes.insert(notes.begin(), {"By this run alone. ",
                                     "Its suite's ledger was not found, and may hold later tests. Open the "
                                     "suite for the guard's answer.",
                                     tone::accent, true});
    }
    return notes;
}

}  // namespace

GuardView::GuardView(GuardMonitor& monitor)
    : monitor_(monitor),
      notes_(new PlainDocument),
      routes_(new QListWidget),
      restrict_(new QPushButton("Restrict to allowed")),
      all_(new QPushButton("Judge all")),
      reason_(new QLineEdit),
      acknowledge_(new QPushButton("Acknowledge")) {
    notes_->setAccessibleName("Guard's reasons");
    routes_->setAccessibleName("Routes to judge");
    routes_->setSelectionMode(QAbstractItemView::NoSelection);
    reason_->setAccessibleName("Reason");
    reason_->setPlaceholderText("Why the divergence does no harm");
    acknowledge_->setToolTip(
        "Sign for the divergence. That lapses when it changes, or when the test goes stale.");
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(0, 0, 0, 4);
    grid->addWidget(notes_, 0, 0, 1, 2);
    grid->addWidget(plain_label("title", "Routes that you will use"), 1, 0, 1, 2);
    grid->addWidget(routes_, 2, 0, 3, 1);
    grid->addWidget(restrict_, 2, 1);
    grid->addWidget(all_, 3, 1);
    grid->addWidget(reason_, 5, 0);
    grid->addWidget(acknowledge_, 5, 1);
    grid->setRowStretch(0, 1);
    grid->setColumnStretch(0, 1);
    routes_->setFixedHeight(6 * (fontMetrics().height() + 4));

    connect(&monitor, &GuardMonitor::answered, this, &GuardView::show_reading);
    connect(routes_, &QListWidget::itemChanged, this, &GuardView::restrict_to_ticked);
    connect(restrict_, &QPushButton::clicked, this, [this] {
        if (reading_.answer) monitor_.restrict_to(reading_.answer->allowed_routes);
    });
    connect(all_, &QPushButton::clicked, this, [this] { monitor_.restrict_to({}); });
    connect(reason_, &QLineEdit::textChanged, this, &GuardView::enable_acknowledge);
    connect(acknowledge_, &QPushButton::clicked, this, [this] {
        monitor_.accept(reason_->text());
        reason_->clear();
    });
    show_reading({});
}

void GuardView::show_reading(const GuardReading& reading) {
    reading_ = reading;
    notes_->show_notes(reading_notes(reading));
    show_routes(reading);
    const std::optional<GuardAnswer>& answer = reading.answer;
    const bool diverges = answer && answer->verdict == GuardVerdict::Divergent;
    restrict_->setEnabled(diverges && !answer->allowed_routes.empty());
    all_->setEnabled(answer ? answer->routes != reading.all_routes : !reading.error.empty());
    reason_->setEnabled(diverges && !reading.suite_path.empty());
    enable_acknowledge();
}

void GuardView::enable_acknowledge() {
    acknowledge_->setEnabled(reason_->isEnabled() && !reason_->text().trimmed().isEmpty());
}

void GuardView::show_routes(const GuardReading& reading) {
    const QSignalBlocker quiet(routes_);
    if (!reading.answer) return routes_->clear();
    if (routes_->count() != std::ssize(reading.all_routes)) {
        routes_->clear();
        routes_->addItems(QStringList(std::ssize(reading.all_routes), QString()));
    }
    for (int row = 0; row < routes_->count(); ++row) {
        const std::string& name = reading.all_routes[row];
        routes_->item(row)->setText(to_qt(printable(name) + ": " + route_standing(*reading.answer, name)));
        routes_->item(row)->setCheckState(
            std::ranges::count(reading.answer->routes, name) > 0 ? Qt::Checked : Qt::Unchecked);
    }
}

void GuardView::restrict_to_ticked() {
    Names ticked;
    for (int row = 0; row < routes_->count(); ++row) {
        if (routes_->item(row)->checkState() == Qt::Checked) ticked.push_back(reading_.all_routes[row]);
    }
    monitor_.restrict_to(ticked == reading_.all_routes ? Names() : ticked);
}

}  // namespace isoprobe
