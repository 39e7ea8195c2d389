#pragma once

#include "widgets/parts/page.h"

#include "widgets/state/guard_monitor.h"

class QComboBox;
class QPlainTextEdit;
class QPushButton;
class QTableWidget;

namespace isoprobe {

class PlainDocument;
class Panel;

/// The guard's reasons beside the receipts of the open run, or of its whole ledger.
class ReceiptsPage : public Page {
public:
    explicit ReceiptsPage(GuardMonitor& monitor);

    void refresh() override;
    QWidget* first_focus() override;

private:
    void offer_scopes(bool has_ledger);
    GuardMonitor::Scope scope() const;
    void verify_now();
    void trust_a_key();
    void show_verification(const Verification& verification);
    void show_statement();

    GuardMonitor& monitor_;
    std::vector<CheckedReceipt> shown_;  // the newest first
    bool is_current_ = false;
    bool was_accepted_ = false;
    QComboBox* scopes_;
    QPushButton* export_;
    PlainDocument* findings_;
    QTableWidget* table_;
    QPlainTextEdit* statement_;
    Panel* checks_;
};

}  // namespace isoprobe
