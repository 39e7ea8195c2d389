#pragma once

#include <QWidget>

#include "widgets/guard_monitor.h"

class QComboBox;
class QPlainTextEdit;
class QPushButton;
class QTableWidget;

namespace isoprobe {

class NotesView;
class Panel;

/// The guard's reasons beside the receipts of the open run, or of its whole ledger.
class ReceiptsPage : public QWidget {
public:
    explicit ReceiptsPage(GuardMonitor& monitor);

    void export_to(const QString& folder);

private:
    void showEvent(QShowEvent* event) override;
    void offer_scopes(bool has_ledger);
    GuardMonitor::Scope scope() const;
    void verify_now();
    void show_verification(const Verification& verification);
    void show_statement();

    GuardMonitor& monitor_;
    std::vector<CheckedReceipt> shown_;  // the newest first
    bool is_current_ = false;
    bool was_accepted_ = false;
    QComboBox* scopes_;
    QPushButton* export_;
    NotesView* findings_;
    QTableWidget* table_;
    QPlainTextEdit* statement_;
    Panel* checks_;
};

}  // namespace isoprobe
