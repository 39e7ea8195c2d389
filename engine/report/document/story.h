// The routes that a review is about, and the slides that each take up one question about them.
#pragma once

#include "engine/report/document/slides.h"

namespace isoprobe {

struct TroubledRoute {
    const EvalResult* result;
    RankedRoute ranked;
    std::string name;  ///< with its eval, if the run has several
};

struct Story {
    explicit Story(const Incident& reviewed);

    const Incident& incident;
    const Analysis& bad;
    const Suite& suite;
    const EvalResult& worst;
    std::vector<TroubledRoute> troubled;  ///< the worst first
};

ReportSection what_happened_slide(const Story& story);
ReportSection how_large_slide(const Story& story);
/// One for each of the main causes.
std::vector<Slide> why_slides(const Story& story);
ReportSection examples_slide(const Story& story, const std::vector<Example>& examples);
ReportSection what_to_do_slide(const Story& story);

}  // namespace isoprobe
