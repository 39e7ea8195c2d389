#pragma once

#include <QDialog>

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// All that stands behind one finding: its arms and counts, the fork, the kernel trace, and what else was
/// tried.
class EvidenceDialog : public QDialog {
public:
    /// Without a cause, it shows what was tried on the route. It keeps none of its arguments.
    EvidenceDialog(const Suite& suite, const EvalResult& result, int route, const Cause* cause,
                   QWidget* parent);
};

}  // namespace isoprobe
