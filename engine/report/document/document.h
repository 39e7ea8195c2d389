// What a report says, apart from how it is laid out. It is painted as text, Markdown, a page or slides.
#pragma once

#include "engine/report/document/chart_data.h"
#include "engine/report/document/headline.h"
#include "engine/report/document/styled_text.h"

namespace isoprobe {

/// A part of a report, or one slide.
struct ReportSection {
    std::string title;
    std::string headline;  ///< its finding, in a sentence
    Tone tone = tone::ink;
    StyledText body;
    ChartData chart;  ///< text and Markdown leave it out
};

/// The part of a report that is about one eval.
struct Chapter {
    std::string name;
    std::string size;     ///< "28 cases × 8 rollouts, level bytes"
    std::string verdict;  ///< empty for a diagnosis, which has no gate
    Headline headline;
    TableBlock routes;  ///< a row for each, the worst first
    std::vector<std::string> reasons;
    std::vector<std::string> details;  ///< what a short report adds while it has room, the most needed first
    std::vector<ReportSection> sections;
};

struct Document {
    std::string title;
    std::string time;
    std::string description;
    std::string verdict;  ///< empty for a diagnosis
    std::vector<std::string> notes;
    std::vector<Chapter> chapters;
};

}  // namespace isoprobe
