// An incident review as plain values, for the page, the presentation and the exports alike.
#pragma once

#include "engine/report/document/document.h"
#include "engine/workflows/examples.h"
#include "engine/workflows/incident.h"

namespace isoprobe {

inline constexpr const char* conclusion_slide = "conclusion";

struct Slide {
    std::string id;         ///< by which the presenter's edits find it again
    ReportSection content;  ///< its links are "example:INDEX"
    bool hidden = false;
};

struct Review {
    std::string title;
    std::vector<Slide> slides;
    std::vector<Example> examples;

    std::vector<ReportSection> shown_slides() const;
};

/// What happened, how large, why, examples and what to do, with the presenter's edits.
Review review_of(const Incident& incident);

}  // namespace isoprobe
