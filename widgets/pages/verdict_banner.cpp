#include "widgets/pages/verdict_banner.h"

#include <QGridLayout>
#include <QLabel>
#include <algorithm>

#include "engine/base/text.h"
#include "engine/report/document/comparison_report.h"
#include "engine/report/document/cost_text.h"
#include "engine/report/document/headline.h"
#include "engine/report/document/sequential_report.h"
#include "engine/report/document/wording.h"
#include "engine/workflows/baseline_run.h"
#include "widgets/models/theme.h"
#include "widgets/parts/badge.h"
#include "widgets/parts/controls.h"

namespace isoprobe {
namespace {

std::string plan_in_words(const Eval& eval, const EvalResult& result) {
    return counted(std::ssize(eval.cases), "case") +
           (result.sequential ? ", gated sequentially," : " × " + counted(eval.rollouts, "rollout")) +
           " on " + counted(std::ssize(result.routes), "route");
}

std::string so_far(const Suite& suite, const EvalResult& result) {
    if (result.sequential) return "So far: " + sequential_size(*result.sequential) + ".";
    return result.unknown.size() < result.routes.size() ? "So far: " + agreement_sentence(suite, result)
                                                        : "Waiting for each case to be answered twice.";
}

}  // namespace

VerdictBanner::VerdictBanner(QWidget* parent)
    : QFrame(parent),
      badge_(new Badge("verdict")),
      sentence_(plain_label("sentence")),
      next_step_(plain_label("next-step")),
      detail_(plain_label("caption")) {
    setObjectName("panel");
    sentence_->setFont(scaled(font(), 1.4, true));
    next_step_->setFont(scaled(font(), 1.15));
    badge_->setFont(scaled(font(), 1.25, true));
    badge_->setFixedSize(badge_->fontMetrics().horizontalAdvance("Inconclusive") + 30,
                         badge_->fontMetrics().height() + 16);
    auto* layout = new QGridLayout(this);
    layout->setContentsMargins(12, 7, 12, 7);
    layout->setHorizontalSpacing(16);
    layout->setVerticalSpacing(1);
    layout->addWidget(badge_, 0, 0, 3, 1);
    layout->addWidget(sentence_, 0, 1);
    layout->addWidget(next_step_, 1, 1);
    layout->addWidget(detail_, 2, 1);
    layout->setColumnStretch(1, 1);
}

void VerdictBanner::set(const QString& badge, Colour colour, const std::string& sentence,
                        const std::string& detail, const std::string& next_step) {
    badge_->set(badge, colour);
    next_step_->setText(one_line("Next: " + next_step, 260));
    next_step_->setVisible(!next_step.empty());
    sentence_->setText(one_line(sentence, 260));
    sentence_->setToolTip(plain_tooltip(one_line(sentence, 4000)));
    detail_->setText(one_line(detail, 330));
    detail_->setToolTip(plain_tooltip(to_qt(printable(detail, 4000))));
}

void VerdictBanner::show_result(const Session& session, int index) {
    const Analysis& analysis = *session.analysis();
    const EvalResult& result = analysis.evals[index];
    const Session::Phase phase = session.phase();
    const Suite& suite = *analysis.suite;
    const std::string plan = plan_in_words(suite.evals[result.eval], result);
    if (phase == Session::Phase::Ready) {
        set("Ready", theme::muted, plan + ".", "Nothing has been sent yet.");
        if (session.texts() == Texts::Hidden) return;  // the prompts' lengths are gone
        return costs_.replace([this, plan, held = analysis.suite] {
            return [this, plan, cost = cost_of_running(*held)] {
                set("Ready", theme::muted, plan + ".", "Nothing has been sent yet. " + cost);
            };
        });
    }
    costs_.drop();
    if (phase == Session::Phase::Running)
        return set(
            session.paused() ? "Paused" : "Running", session.paused() ? theme::doubt : theme::accent,
            so_far(suite, result),
            plan + (result.sequential ? "." : ". The gate and the tests between routes come at the end."));
    Headline headline = headline_of(suite, result);
    if (analysis.verdict() == Verdict::Pass && headline.next_step.empty())
        headline.next_step = "Nothing needs to be done.";
    std::vector<std::string> details = run_notes(analysis);
    if (result.sequential && result.gate.verdict == Verdict::Pass)
        details.insert(details.begin(), join(rules_out_sentences(suite, result), " "));
    if (!headline.others.empty()) details.insert(details.begin(), headline.others);
    details.push_back(plan + (session.opened().diagnosis ? ", with a diagnosis." : "."));
    if (result.gate.verdict <= Verdict::Pass) details.push_back(bound_sentence(result));
    if (const EvalComparison* compared =
            session.opened().baseline ? session.opened().baseline->compared(index) : nullptr;
        compared != nullptr && compared->verdict() != result.gate.verdict)
        details.insert(details.begin(),
                       "Against the baseline: " + lower_case(comparison_title(compared->verdict())) + ".");
    // One eval's pass must not be read as the run's.
    if (analysis.verdict() > std::max(result.gate.verdict, Verdict::Pass)) {
        details.insert(details.begin(), analysis.verdict() == Verdict::Fail
                                            ? "Another eval of this run failed."
                                            : "Another eval of this run is inconclusive.");
    }

    if (analysis.design.experiments)
        return set("Diagnosis", theme::accent, headline.finding, join(details, " "), headline.next_step);
    set(to_qt(verdict_title(result.gate.verdict)), tone::of_verdict(result.gate.verdict), headline.finding,
        join(details, " "), headline.next_step);
}

}  // namespace isoprobe
