#include "widgets/parts/eval_tabs.h"

#include "widgets/models/plain_text.h"

namespace isoprobe {

EvalTabs::EvalTabs(Selection& selection) : selection_(selection) {
    setDrawBase(false);
    setExpanding(false);
    setAccessibleName("Evals");
    connect(this, &QTabBar::currentChanged, &selection, &Selection::select_eval);
}

void EvalTabs::show_evals(const Analysis& analysis, bool with_verdicts) {
    const QSignalBlocker quiet(this);
    const int evals = static_cast<int>(analysis.evals.size());
    while (count() > evals) removeTab(evals);
    while (count() < evals) addTab({});
    for (int eval = 0; eval < evals; ++eval) {
        const Verdict verdict = with_verdicts ? analysis.evals[eval].gate.verdict : Verdict::None;
        setTabText(eval, menu_text(analysis.suite->evals[eval].name, 30) +
                             std::array{"", "  ✓", "  ?", "  ✗"}.at(static_cast<std::size_t>(verdict)));
    }
    setCurrentIndex(selection_.eval());
    setVisible(evals > 1);
}

}  // namespace isoprobe
