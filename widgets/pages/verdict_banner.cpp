#include "widgets/pages/verdict_banner.h"

#include <QGridLayout>
#include <QLabel>
#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/receipts/signed_probe.h"
#include "engine/report/setup_reports.h"
#include "engine/report/wording.h"
#include "widgets/pages/panel.h"
#include "widgets/theme.h"

namespace isoprobe {
namespace {

std::string cost_of_running(const Suite& suite) try {
    const auto sentence = [&](bool fallbacks) {
        return spending_sentence(
                   estimate(suite, {.include_fallbacks = fallbacks, .send_canaries = sends_canaries(suite)})
                       .total) +
               ".";
    };
    const bool has_fallbacks = std::ranges::any_of(suite.routes, &Route::fallback);
    return "Nothing has been sent yet. Run would send " + sentence(false) +
           (has_fallbacks ? " With fallbacks: " + sentence(true) : "");
} catch (const InputError& error) {
    return std::string("It cannot run: ") + error.what();
}

}  // namespace

VerdictBanner::VerdictBanner(QWidget* parent)
    : QFrame(parent),
      badge_(plain_label("verdict")),
      sentence_(plain_label("sentence")),
      detail_(plain_label("caption")) {
    setObjectName("panel");
    QFont large = font();
    large.setPointSizeF(large.pointSizeF() * 1.3);
    sentence_->setFont(large);
    large.setBold(true);
    badge_->setFont(large);
    badge_->setWordWrap(false);
    badge_->setAlignment(Qt::AlignCenter);
    badge_->setFixedSize(QFontMetrics(large).horizontalAdvance("Inconclusive") + 36,
                         QFontMetrics(large).height() + 20);
    auto* layout = new QGridLayout(this);
    layout->setContentsMargins(14, 10, 14, 10);
    layout->setHorizontalSpacing(16);
    layout->setVerticalSpacing(3);
    layout->addWidget(badge_, 0, 0, 2, 1);
    layout->addWidget(sentence_, 0, 1);
    layout->addWidget(detail_, 1, 1);
    layout->setColumnStretch(1, 1);
}

void VerdictBanner::set(const QString& badge, const QColor& colour, const std::string& sentence,
                        const std::string& detail) {
    if (badge != badge_->text()) {
        badge_->setText(badge);
        badge_->setStyleSheet(QString("background: %1; color: %2; border-radius: 6px;")
                                  .arg(colour.name(), theme::paper.name()));
    }
    sentence_->setText(to_qt(printable(sentence, 400)));
    detail_->setText(to_qt(printable(detail, 400)));
    detail_->setToolTip(plain_tooltip(to_qt(printable(detail, 4000))));
}

void VerdictBanner::show_result(const Analysis& analysis, const EvalResult& result, Session::Phase phase) {
    const Suite& suite = *analysis.suite;
    const Eval& eval = suite.evals[result.eval];
    const std::string plan = counted(std::ssize(eval.cases), "case") + " × " +
                             counted(eval.rollouts, "rollout") + " on " +
                             counted(std::ssize(result.routes), "route");
    if (phase == Session::Phase::Ready) return set("Ready", theme::muted, plan + ".", cost_of_running(suite));
    if (phase == Session::Phase::Running) {
        const bool any_known = result.unknown.size() < result.routes.size();
        return set("Running", theme::accent,
                   any_known ? "So far: " + sameness_sentence(suite, result)
                             : "Waiting for each case to be answered twice.",
                   plan + ". The gate and the tests between routes come at the end.");
    }
    std::vector<std::string> details = run_notes(analysis);
    if (!result.gate.reasons.empty()) details.push_back(join(result.gate.reasons, "; ") + ".");
    if (result.gate.reasons.empty()) details.push_back(plan + ". " + bound_sentence(result));
    // One eval's pass must not be read as the run's.
    if (analysis.verdict() > std::max(result.gate.verdict, Verdict::Pass)) {
        details.insert(details.begin(), analysis.verdict() == Verdict::Fail
                                            ? "Another eval of this run failed."
                                            : "Another eval of this run is inconclusive.");
    }

    set(to_qt(verdict_title(result.gate.verdict)), theme::verdict_colour(result.gate.verdict),
        sameness_sentence(suite, result), join(details, " "));
}

}  // namespace isoprobe
