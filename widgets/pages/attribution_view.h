#pragma once

#include "engine/analysis/analysis.h"
#include "widgets/pages/plain_document.h"

namespace isoprobe {

/// Stopped routes, then the causes, strongest first, then the notes on each route.
class AttributionView : public PlainDocument {
public:
    using PlainDocument::PlainDocument;
    void show_result(const Analysis& analysis, const EvalResult& result);

private:
    void heading(const Suite& suite, const std::vector<int>& routes, const std::string& title,
                 const QColor& colour);
};

}  // namespace isoprobe
