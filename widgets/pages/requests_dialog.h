#pragma once

#include <QDialog>

#include "engine/workflows/exchanges.h"
#include "widgets/state/jobs.h"

class QPlainTextEdit;
class QTabBar;
class QTableWidget;

namespace isoprobe {

class Panel;

/// Every attempt at one case, and the bytes of the selected one. It deletes itself when closed.
class RequestsDialog : public QDialog {
public:
    /// Which attempt is selected at first.
    struct Start {
        std::optional<std::size_t> variant;
        std::optional<int> route;
    };
    RequestsDialog(std::shared_ptr<const Analysis> analysis, int eval, int case_index, Start start,
                   QWidget* parent);

private:
    void list(std::vector<RecordedExchange> exchanges, Start start);
    void load_selected();
    const std::string& shown_part() const;
    void show_part();

    std::shared_ptr<const Analysis> analysis_;
    std::vector<RecordedExchange> exchanges_;
    RawExchange raw_;
    QTableWidget* table_;
    QTabBar* parts_;
    QPlainTextEdit* bytes_;
    Panel* list_panel_;
    Panel* bytes_panel_;
    Jobs jobs_;
};

}  // namespace isoprobe
