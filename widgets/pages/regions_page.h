#pragma once

#include "widgets/parts/page.h"
#include "widgets/state/guard_monitor.h"
#include "widgets/state/selection.h"
#include "widgets/state/session.h"

class QTableWidget;

namespace isoprobe {

class EvalTabs;
class PlainDocument;
struct Routing;

/// Every route against every other, and what their differences would cost a cache.
class RegionsPage : public Page {
public:
    RegionsPage(const Session& session, Selection& selection);

    void refresh() override;
    QWidget* first_focus() override;
    void show_prices(const QString& run_path, const RequestPrices& prices);

private:
    void show_sentences(const Suite& suite, const EvalResult& result, const Routing& routing);
    void show_cases(int row, int column);
    void open_evidence(const QString& kind, int number);

    const Session& session_;
    Selection& selection_;
    std::string priced_run_;
    RequestPrices prices_;
    EvalTabs* evals_;
    QTableWidget* matrix_;
    PlainDocument* causes_;
    PlainDocument* pairs_;
    PlainDocument* cache_;
    Jobs jobs_;
};

}  // namespace isoprobe
