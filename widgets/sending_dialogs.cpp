#include "widgets/sending_dialogs.h"

#include <QBoxLayout>
#include <QDialog>
#include <QFontDatabase>
#include <QLabel>
#include <QMessageBox>

#include "widgets/parts/controls.h"
#include "widgets/parts/file_dialogs.h"

namespace isoprobe {

void ask_consent(Session& session, const QString& actions, QWidget& parent) {
    auto* box = new QMessageBox(QMessageBox::Warning, "Trust this suite?", "",
                                QMessageBox::Yes | QMessageBox::Cancel, &parent);
    box->setTextFormat(Qt::PlainText);
    box->setText("Nothing has been run or sent. Go on only if you trust this suite:\n\n" + actions);
    box->setDefaultButton(QMessageBox::Cancel);
    box->setAttribute(Qt::WA_DeleteOnClose);
    QObject::connect(box->button(QMessageBox::Yes), &QAbstractButton::clicked, &session,
                     &Session::grant_consent);
    box->open();
}

void confirm_diagnosis(Session& session, const QString& budget, QWidget& parent) {
    auto* dialog = new QDialog(&parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle("Diagnose");
    QLabel* metrics = short_label("budget", budget.trimmed());
    metrics->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    QPushButton* start = main_button("Start", [dialog] { dialog->accept(); });
    QVBoxLayout* layout = page_layout(dialog);
    layout->addWidget(
        plain_label("title", "Experiments that change one thing at a time. Nothing has been sent yet."));
    layout->addWidget(metrics);
    layout->addWidget(row_of({nullptr, button("Cancel", [dialog] { dialog->reject(); }), start}));
    QObject::connect(dialog, &QDialog::accepted, &session, &Session::diagnose);
    start->setFocus();
    dialog->open();
}

std::string suite_of_open_run(const Session& session, QWidget& parent) {
    const std::string known = session.known_suite();
    return known.empty() ? ask_for_file(parent, "The suite of this run", suite_files).toStdString() : known;
}

}  // namespace isoprobe
