#pragma once

#include <QWidget>

#include "widgets/guard_monitor.h"

class QComboBox;
class QTableWidget;

namespace isoprobe {

class NotesView;

/// Every route against every other, and what their differences would cost a cache.
class RegionsPage : public QWidget {
public:
    explicit RegionsPage(QWidget* parent = nullptr);

    void show_analysis(const std::shared_ptr<const Analysis>& analysis);
    void show_prices(const QString& run_path, const RequestPrices& prices);

private:
    void show_eval();

    std::shared_ptr<const Analysis> analysis_;
    std::string priced_run_;
    RequestPrices prices_;
    QComboBox* evals_;
    QTableWidget* matrix_;
    NotesView* pairs_;
    NotesView* cache_;
};

}  // namespace isoprobe
