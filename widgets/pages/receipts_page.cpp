#include "widgets/pages/receipts_page.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QFileDialog>
#include <QFontDatabase>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QTableWidget>

#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/report/document/receipt_reports.h"
#include "widgets/pages/guard_view.h"
#include "widgets/parts/file_dialogs.h"
#include "widgets/parts/message_bar.h"
#include "widgets/parts/panel.h"
#include "widgets/parts/plain_document.h"
#include "widgets/parts/tables.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_receipts_listed = 400;
constexpr int check_column = 2;
constexpr const char* run_scope = "This run";
constexpr const char* ledger_scope = "Whole ledger";

std::string kind_title(const std::string& kind) {
    static const std::map<std::string, std::string> titles{{receipt_kind::sampling, "Sampling signature"},
                                                           {receipt_kind::fingerprint, "Fingerprints"},
                                                           {receipt_kind::test, "Determinism test"},
                                                           {receipt_kind::attribution, "Attribution"},
                                                           {receipt_kind::scoring, "Scored again"},
                                                           {receipt_kind::acceptance, "Acknowledgement"},
                                                           {receipt_kind::audit, "Audit"}};
    return titles.contains(kind) ? titles.at(kind) : kind;
}

Names receipt_row(const CheckedReceipt& each) {
    if (!each.intact || !each.receipt) return {"Unknown", "", "NOT intact", each.place};
    const std::int64_t link = each.test ? each.test->link.number : 0;
    return {kind_title(each.receipt->kind) + (link > 0 ? ", link " + std::to_string(link) : ""),
            format_time(to_microseconds(each.receipt->heading.signed_epoch), "%F %T"),
            each.trusted ? "trusted key" : "unknown key", each.summary};
}

std::vector<Note> verification_notes(const Verification& found) {
    if (found.receipts.empty() && found.intact())
        return {{"", "There are no receipts yet. Each run makes its own."}};
    std::vector<Note> notes{{intact_sentence(found), "", found.intact() ? tone::good : tone::bad},
                            {trust_sentence(found), "", found.trusted() ? tone::good : tone::doubt}};
    if (!found.other_signers.empty()) {
        notes.push_back({"",
                         "To trust a colleague, get their public key from them by another way than the run, "
                         "and press Trust a key."});
    }
    for (const Problem& problem : found.problems)
        notes.push_back({"✕ ", problem.place + ": " + problem.text + ".", tone::bad});
    for (const std::string& note : found.notes) notes.push_back({"", note});
    notes.push_back({"", "A receipt is the prober's word, not the provider's."});
    return notes;
}

}  // namespace

ReceiptsPage::ReceiptsPage(GuardMonitor& monitor)
    : monitor_(monitor),
      scopes_(new QComboBox),
      export_(new QPushButton("Export…")),
      findings_(new PlainDocument),
      table_(plain_table("receipts")),
      statement_(new QPlainTextEdit),
      checks_(new Panel("Verification", findings_)) {
    auto* again = button("Verify", [this] { verify_now(); });
    scopes_->setAccessibleName("Receipts of");
    scopes_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    for (QWidget* control : std::initializer_list<QWidget*>{
             scopes_, again, button("Trust a key…", [this] { trust_a_key(); }), export_})
        checks_->add_control(control);

    statement_->setReadOnly(true);
    statement_->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    page_layout(this)->addWidget(
        split("receipts", Qt::Horizontal,
              {{new Panel("May a caller rely on determinism?", new GuardView(monitor)), 38},
               {split("receipts-list", Qt::Vertical,
                      {{checks_, 36},
                       {new Panel("Receipts", table_), 33},
                       {new Panel("Signed statement", statement_), 31}}),
                62}}));

    connect(scopes_, &QComboBox::currentIndexChanged, this, &ReceiptsPage::verify_now);
    connect(export_, &QPushButton::clicked, this, [this] {
        if (const QString folder = QFileDialog::getExistingDirectory(this, "Export the receipts to");
            !folder.isEmpty())
            monitor_.export_to(scope(), folder);
    });
    connect(table_, &QTableWidget::itemSelectionChanged, this, &ReceiptsPage::show_statement);
    connect(&monitor, &GuardMonitor::verified, this, &ReceiptsPage::show_verification);
    connect(&monitor, &GuardMonitor::exported, checks_, &Panel::set_caption);
    connect(&monitor, &GuardMonitor::moved, this, [this] {
        const QSignalBlocker quiet(scopes_);
        scopes_->clear();
        show_verification({});
    });
    connect(&monitor, &GuardMonitor::answered, this, [this](const GuardReading& reading) {
        if (reading.answer || !reading.error.empty()) offer_scopes(!reading.suite_path.empty());
        const bool accepted = reading.answer && reading.answer->accepted;
        if (!std::exchange(was_accepted_, accepted) && accepted && scope() == GuardMonitor::Scope::Ledger)
            verify_now();
    });
}

void ReceiptsPage::offer_scopes(bool has_ledger) {
    if (scopes_->count() > 0) return;
    if (monitor_.has_run()) scopes_->addItem(run_scope);
    if (has_ledger) scopes_->addItem(ledger_scope);
}

GuardMonitor::Scope ReceiptsPage::scope() const {
    return scopes_->currentText() == ledger_scope ? GuardMonitor::Scope::Ledger : GuardMonitor::Scope::Run;
}

QWidget* ReceiptsPage::first_focus() {
    return table_;
}

void ReceiptsPage::refresh() {
    if (!is_current_) verify_now();
}

void ReceiptsPage::verify_now() {
    // Only while in view: it reads every observation.
    is_current_ = !isHidden() && scopes_->count() > 0;
    if (!is_current_) return;
    show_verification({});
    findings_->show_notes({{"", "Verifying…"}});
    monitor_.verify_receipts(scope());
}

void ReceiptsPage::trust_a_key() {
    const QString path = ask_for_file(*this, "A public key that you trust", "Public keys (*.pem)");
    if (!path.isEmpty() && attempt(*this, [&] {
            announce(*this, "It is trusted until you delete " + to_qt(add_trusted_key(path.toStdString())));
        }))
        verify_now();
}

void ReceiptsPage::show_verification(const Verification& verification) {
    const std::vector<CheckedReceipt>& all = verification.receipts;
    const QSignalBlocker quiet(table_);
    shown_.assign(all.rbegin(), all.rbegin() + static_cast<int>(std::min(all.size(), most_receipts_listed)));
    checks_->set_caption(shown_.size() < all.size() ? QString("The newest %1 are listed.").arg(shown_.size())
                                                    : "");
    findings_->show_notes(verification_notes(verification));
    export_->setEnabled(!all.empty());
    Table rows{{"Receipt", "Signed (UTC)", "Signature", "Says"}};
    for (const CheckedReceipt& each : shown_) rows.push_back(receipt_row(each));
    fill_table(*table_, rows,
               {"What the receipt is of.", "When it was signed, by the signer's clock.",
                "Whether it is unchanged, and whether you trust the key."});
    for (int row = 0; row < table_->rowCount(); ++row) {
        const Tone signed_colour = shown_[row].trusted ? tone::good : tone::doubt;
        cell_at(*table_, row, check_column).colour = shown_[row].intact ? signed_colour : tone::bad;
    }

    table_->selectRow(0);
    show_statement();
}

void ReceiptsPage::show_statement() {
    const int row = table_->currentRow();
    statement_->clear();
    if (row < 0 || row >= std::ssize(shown_)) return;
    if (const std::optional<Receipt>& receipt = shown_[row].receipt; receipt && shown_[row].intact)
        statement_->setPlainText(to_qt(indented_payload(*receipt)));
}

}  // namespace isoprobe
