// The part of a review that names causes. It never says more than their grades do.
#pragma once

#include "engine/report/document/slides.h"

namespace isoprobe {

/// Over all evals, each once.
std::vector<Change> changes_between(const Incident& incident);

std::string cause_summary(const Incident& incident);
std::vector<ReportSection> cause_slides(const Incident& incident);
ReportSection remedy_slide(const Incident& incident);

}  // namespace isoprobe
