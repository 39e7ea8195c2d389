// An incident review as plain values, for the page, the presentation and the exports alike.
#pragma once

#include "engine/report/document/document.h"
#include "engine/workflows/incident.h"

namespace isoprobe {

struct Review {
    std::string title;
    std::vector<ReportSection> slides;  ///< their links are "example:INDEX"
    std::vector<Example> examples;
};

Review review_of(const Incident& incident);

}  // namespace isoprobe
