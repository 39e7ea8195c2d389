// An incident review as plain values, for the page, the presentation and the exports alike.
#pragma once

#include "engine/workflows/incident.h"
#include "widgets/models/chart_data.h"
#include "widgets/models/styled_text.h"

namespace isoprobe {

struct Slide {
    QString title;
    QString headline;  ///< its finding, in a sentence
    Colour tone = theme::ink;
    StyledText body;  ///< its links are "example:INDEX"
    ChartData chart;
};

struct Review {
    QString title;
    std::vector<Slide> slides;
    std::vector<Example> examples;
};

Review review_of(const Incident& incident);

}  // namespace isoprobe
