#pragma once

#include <QTabBar>

#include "widgets/state/selection.h"

namespace isoprobe {

/// A tab for each eval, tied to the selection. It hides where there is only one.
class EvalTabs : public QTabBar {
public:
    explicit EvalTabs(Selection& selection);
    void show_evals(const Analysis& analysis, bool with_verdicts);

private:
    Selection& selection_;
};

}  // namespace isoprobe
