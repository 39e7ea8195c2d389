#include "widgets/pages/diagnose_button.h"

#include <QBoxLayout>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFontDatabase>
#include <QLabel>

#include "widgets/pages/panel.h"
#include "widgets/session.h"

namespace isoprobe {

DiagnoseButton::DiagnoseButton(Session& session) : QPushButton("Diagnose…"), session_(session) {
    setAccessibleName("Diagnose");
    setShortcut(Qt::CTRL | Qt::Key_D);
    setToolTip("Test load, caching and sampling on the fragile cases (Ctrl+D)");
    connect(this, &QPushButton::clicked, this, &DiagnoseButton::plan);
    connect(&session, &Session::changed, this, [this] { setEnabled(!session_.busy()); });
    connect(&session, &Session::diagnosis_planned, this, &DiagnoseButton::confirm);
}

void DiagnoseButton::plan() {
    std::string suite = session_.suite_path();
    // A run file may come from anyone, so it never says where requests and keys go.
    if (suite.empty())
        suite = QFileDialog::getOpenFileName(this, "The suite of this run", {}, "Suites (*.yml *.yaml)")
                    .toStdString();
    if (!suite.empty()) session_.plan_diagnosis(suite);
}

void DiagnoseButton::confirm(const QString& budget) {
    auto* dialog = new QDialog(this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle("Diagnose");
    QLabel* figures = plain_label("budget", budget.trimmed());
    figures->setWordWrap(false);
    figures->setMinimumWidth(0);
    figures->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    buttons->addButton("Start", QDialogButtonBox::AcceptRole)->setAccessibleName("Start");
    QVBoxLayout* layout = page_layout(dialog);
    layout->addWidget(
        plain_label("title", "Experiments that change one thing at a time. Nothing has been sent yet."));
    layout->addWidget(figures);
    layout->addWidget(buttons);
    connect(buttons, &QDialogButtonBox::accepted, dialog, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    connect(dialog, &QDialog::accepted, &session_, &Session::diagnose);
    dialog->open();
}

}  // namespace isoprobe
