#include "widgets/pages/guard_bar.h"

#include <QBoxLayout>
#include <QLabel>

#include "engine/base/text.h"
#include "widgets/models/theme.h"
#include "widgets/parts/badge.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/elided_label.h"

namespace isoprobe {

Tone guard_colour(const GuardAnswer& answer) {
    if (answer.accepted) return tone::doubt;
    return std::array{tone::muted, tone::doubt, tone::bad, tone::good}.at(
        static_cast<std::size_t>(answer.verdict));
}

GuardBar::GuardBar(QWidget* parent)
    : QFrame(parent),
      badge_(new Badge("guard-verdict")),
      age_(short_label("guard-age", "")),
      directive_(new ElidedLabel(Qt::ElideRight)) {
    setObjectName("guard");
    setAccessibleName("Guard");
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(12, 3, 12, 3);
    row->setSpacing(12);
    row->addWidget(short_label("title", "Determinism"));
    row->addWidget(badge_);
    row->addWidget(age_);
    badge_->setToolTip("Whether a caller may rely on equal replies now, going by the latest signed test.");
    row->addWidget(directive_, 1);
    show_reading({});
}

void GuardBar::show_reading(const GuardReading& reading) {
    std::string verdict = "Unknown";
    Names scope;
    std::string directive = reading.error.empty() ? "Open a suite or a finished run." : reading.error;
    if (const std::optional<GuardAnswer>& answer = reading.answer) {
        verdict = answer->accepted
                      ? "Divergence accepted"
                      : std::array{"Not required", "Not verified", "Routes diverge", "Verified"}.at(
                            static_cast<std::size_t>(answer->verdict));
        directive = answer->directive.substr(answer->directive.find(' ') + 1);
        scope.push_back(answer->age ? "tested " + duration_in_words(*answer->age) + " ago"
                                    : "no test to rely on");
        if (answer->routes != reading.all_routes)
            scope.push_back("only " + printable(join(answer->routes), 40));
    }
    badge_->set(to_qt(verdict), reading.answer ? guard_colour(*reading.answer) : tone::muted);
    age_->setText(to_qt(join(scope, " · ")));
    directive_->show_text(to_qt(printable(directive, 1000)));
}

}  // namespace isoprobe
