#pragma once

#include <memory>

#include "engine/analysis/analysis.h"
#include "widgets/pages/plain_document.h"

namespace isoprobe {

/// Stopped routes, then the causes, strongest first, then the notes on each route. A click on a cause opens
/// its evidence.
class AttributionView : public PlainDocument {
public:
    explicit AttributionView(QWidget* parent = nullptr);
    void show_result(std::shared_ptr<const Analysis> analysis, int eval);

private:
    void heading(const std::vector<int>& routes, const std::string& title, const Style& style);
    void write_cause(const Cause& cause, std::size_t index);
    void write_diagnosis(const EvalResult& result);
    void remark(const std::string& text);
    void open_evidence(const QUrl& link);

    std::shared_ptr<const Analysis> analysis_;
    int eval_ = 0;
};

}  // namespace isoprobe
