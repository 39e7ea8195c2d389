#include "widgets/setup/suite_page.h"

#include <QBoxLayout>
#include <QDir>
#include <QFontDatabase>
#include <QInputDialog>
#include <QLabel>
#include <QMessageBox>
#include <QPlainTextEdit>
#include <QSaveFile>
#include <QScrollBar>
#include <QTemporaryFile>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/report/document/cost_text.h"
#include "engine/suite/starter.h"
#include "engine/suite/suite_file.h"
#include "engine/workflows/evaluate.h"
#include "widgets/models/plain_text.h"
#include "widgets/parts/file_dialogs.h"
#include "widgets/parts/message_bar.h"
#include "widgets/setup/dataset_preview.h"
#include "widgets/setup/suite_form.h"
#include "widgets/state/keychain.h"
#include "widgets/state/memory.h"

namespace isoprobe {
namespace {

std::string new_suite_text() {
    return "function: my-function\nversion: v1\nsampling: {temperature: 0, max_tokens: 1024}\nroutes:\n  - "
           "name: local\n    local:\n      model: " +
           suggestion_for("local").model + "\n      kernels: invariant\nevals:\n  - rollouts: 10\n";
}

/// Through a file beside the suite, since its paths start from its folder.
Suite load_draft(const std::string& text, const QString& folder) {
    QTemporaryFile file(folder + "/.draft-XXXXXX.yml");
    if (!file.open())
        throw InputError(
            "It cannot be checked here, since its folder cannot be written to. Save it elsewhere.");
    const std::string path = file.fileName().toStdString();
    write_file(path, text);
    try {
        return load_suite(path);
    } catch (const InputError& error) {
        throw InputError(replace_all(replace_all(error.what(), path + ": ", ""), path + ":", "Line "));
    }
}

}  // namespace

SuitePage::SuitePage(Session& session)
    : session_(session),
      form_(new SuiteForm),
      preview_(new DatasetPreview),
      yaml_(new QPlainTextEdit),
      yaml_panel_(new Panel("YAML", yaml_)),
      status_(plain_label("suite-status")),
      run_(main_button("Save and run", [this] { emit run_requested(); })) {
    yaml_->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    yaml_->setTabChangesFocus(true);
    yaml_->setLineWrapMode(QPlainTextEdit::NoWrap);
    yaml_panel_->set_caption("The file that CI reads. Any key of a suite may be typed here.");
    status_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    QVBoxLayout* layout = page_layout(this);
    layout->addWidget(split("suite", Qt::Horizontal,
                            {{scrolling(form_), 60},
                             {split("suite-text", Qt::Vertical, {{preview_, 44}, {yaml_panel_, 56}}), 40}}),
                      1);
    layout->addWidget(row_of({status_, button("Save", [this] { emit save_requested(); }), run_}));
    typing_.setSingleShot(true);
    typing_.setInterval(250);

    connect(&typing_, &QTimer::timeout, this, [this] { check(); });
    connect(form_, &SuiteForm::edited, this, [this] { show_text(form_->draft().text()); });
    connect(yaml_, &QPlainTextEdit::textChanged, this, [this] {
        form_->show_draft(SuiteDraft(text()));
        after_edit();
    });
    connect(preview_, &DatasetPreview::encoding_chosen, this,
            [this] { form_->set_encoding(preview_->encoding()); });
    connect(preview_, &DatasetPreview::columns_changed, this,
            [this] { form_->offer_columns(preview_->columns()); });
    connect(form_, &SuiteForm::test_requested, this, [this] {
        check([this](const Suite& suite) {
            form_->show_test(session_.busy() ? "Another job is under way." : "Sending the first case…");
            session_.test_routes(suite, shown_routes(suite), folder().toStdString());
        });
    });
    connect(form_, &SuiteForm::key_requested, this, [this] {
        check([this](const Suite& suite) {
            std::vector<std::string> variables;
            for (const Route& route : shown_routes(suite))
                std::ranges::copy(key_variables(route), std::back_inserter(variables));
            variables.erase(std::unique(variables.begin(), variables.end()), variables.end());
            if (variables.empty())
                form_->show_test("This route takes no key from a variable. Name one first.");
            for (const std::string& variable : variables) ask_for_key(variable);
        });
    });
    connect(&session, &Session::routes_tested, this,
            [this](const QString& findings) { form_->show_test(findings); });
    connect(&session, &Session::failed, this, [this] { form_->show_test({}); });
    start_new();
}

QWidget* SuitePage::first_focus() {
    return form_->first_field();
}

std::string SuitePage::text() const {
    return yaml_->document()->toRawText().replace(QChar::ParagraphSeparator, '\n').toStdString();
}

QString SuitePage::folder() const {
    return path_.isEmpty() ? QDir::tempPath() : QFileInfo(path_).absolutePath();
}

void SuitePage::refresh() {
    run_->setEnabled(!session_.busy());
    if (has_changes()) return;
    // It follows the session to another suite, and its own file to another text.
    const std::string open = session_.known_suite();
    const bool moved = std::exchange(followed_suite_, open) != open && !open.empty();
    if (moved || !path_.isEmpty()) attempt(*this, [&] { load(moved ? to_qt(open) : path_); });
}

void SuitePage::load(const QString& path) {
    const std::string read = replace_all(read_text_file(path.toStdString()), "\r\n", "\n");
    if (path == path_ && read == saved_text_) return;
    path_ = path;
    saved_text_ = read;
    yaml_->setPlainText(to_qt(read));
    saved_text_ = text();
    after_edit();
}

void SuitePage::start_new() {
    if (!may_leave()) return;
    path_.clear();
    followed_suite_ = session_.known_suite();
    yaml_->setPlainText(to_qt(saved_text_ = new_suite_text()));
}

void SuitePage::set_dataset(const QString& path) {
    form_->set_dataset(path);
}

void SuitePage::show_text(const std::string& wanted) {
    if (wanted != text()) {
        // As an edit, so that Undo in the text takes back a change of the form.
        const QSignalBlocker quiet(yaml_);
        const int scrolled = yaml_->verticalScrollBar()->value();
        QTextCursor cursor(yaml_->document());
        cursor.select(QTextCursor::Document);
        cursor.insertText(to_qt(wanted));
        yaml_->verticalScrollBar()->setValue(scrolled);
    }
    after_edit();
}

void SuitePage::after_edit() {
    yaml_panel_->set_title(
        (path_.isEmpty() ? "A new suite" : one_line(QFileInfo(path_).fileName().toStdString())) +
        (has_changes() ? " (not saved)" : ""));
    preview_->show_roles(form_->column_roles());
    typing_.start();
}

void SuitePage::check(const std::function<void(const Suite&)>& use) {
    typing_.stop();
    preview_->show_file(
        form_->dataset().empty() ? "" : QDir(folder()).absoluteFilePath(to_qt(form_->dataset())),
        form_->encoding());
    checking_.replace([this, draft = text(), place = folder(),
                       lacks_dataset = form_->dataset().empty() && form_->isEnabled(),
                       use]() -> Jobs::Delivery {
        std::string fault = "Choose a dataset, and then its input column.";
        try {
            if (!lacks_dataset) {
                const auto suite =
                    freed_in_background(std::make_shared<const Suite>(load_draft(draft, place)));
                return [this, suite, use, cost = cost_of_running(*suite)] {
                    status_->setText("✓ " + one_line(cost, 400));
                    if (use) use(*suite);
                };
            }
        } catch (const std::exception& error) {
            fault = std::string("✗ ") + error.what();
        }
        return [this, fault, use] {
            status_->setText(one_line(fault, 400));
            if (use) form_->show_test("The suite must be whole first. " + to_qt(fault));
        };
    });
}

std::vector<Route> SuitePage::shown_routes(const Suite& suite) const {
    const std::string name = form_->route_name();
    const bool is_single = std::ranges::count(suite.routes, name, &Route::name) > 0;
    std::vector<Route> routes = suite.routes;
    std::erase_if(routes, [&](const Route& route) {
        return route.name != (is_single ? name : name + "-" + route.region);
    });
    return routes.empty() ? suite.routes : routes;
}

void SuitePage::ask_for_key(const std::string& variable) {
    QInputDialog dialog(this);
    dialog.setWindowTitle("Key");
    dialog.setTextEchoMode(QLineEdit::Password);
    dialog.setLabelText("The key for " + one_line(variable, 80) +
                        ".\nIt goes to the system's keychain, never into the suite. Empty removes it.");
    dialog.findChild<QLabel*>()->setTextFormat(Qt::PlainText);
    if (dialog.exec() != QDialog::Accepted) return;
    const bool removes = dialog.textValue().isEmpty();
    store_key(variable, dialog.textValue(), *this, [this, variable, removes](const QString& fault) {
        QString message = removes ? "The key is removed." : "The key is in the keychain.";
        if (!fault.isEmpty())
            message = "The keychain refused (" + fault + ")." +
                      (removes ? "" : " The key holds until this window closes.");
        form_->show_test(message + (environment(variable).empty()
                                        ? ""
                                        : " The environment sets this variable too, and that comes first."));
    });
}

void SuitePage::move_to(const QString& path) {
    SuiteDraft draft(text());
    const QDir home = QFileInfo(path).absoluteDir();
    for (int eval = 0; eval < draft.size("evals"); ++eval) {
        const std::string key = "evals/" + std::to_string(eval) + "/dataset";
        const std::string named = draft.value(key).value_or("");
        if (named.empty() || (!path_.isEmpty() && path == path_ && QDir::isRelativePath(to_qt(named))))
            continue;
        // Relative where it lies under the suite, so that the two can be checked in together.
        const QString whole = QDir::cleanPath(QDir(folder()).absoluteFilePath(to_qt(named)));
        const QString relative = home.relativeFilePath(whole);
        draft.set(key, (relative.startsWith("../") ? whole : relative).toStdString());
    }
    path_ = path;
    form_->show_draft(draft);
    show_text(draft.text());
}

bool SuitePage::save() {
    return attempt(
               *this,
               [this] {
                   const bool changed_on_disk =
                       QFileInfo::exists(path_) &&
                       replace_all(read_text_file(path_.toStdString()), "\r\n", "\n") != saved_text_;
                   if (changed_on_disk)
                       announce(*this, "The file has changed since it was read here. Confirm where to save.",
                                true);
                   const bool asks =
                       path_.isEmpty() || changed_on_disk || path_.toStdString() == lab_suite_path();
                   const QString path = asks ? ask_where_to_save(*this, "isoprobe", {suite_files}) : path_;
                   if (path.isEmpty()) return;
                   move_to(path);
                   QSaveFile file(path);
                   if (!file.open(QIODevice::WriteOnly) ||
                       file.write(QByteArray::fromStdString(text())) < 0 || !file.commit())
                       throw InputError({path.toStdString()},
                                        "cannot be written: " + file.errorString().toStdString(),
                                        "Check the folder and its permissions");
                   saved_text_ = text();
                   add_recent_file({path});
                   after_edit();
               }) &&
           !has_changes() && !path_.isEmpty();
}

bool SuitePage::may_leave() {
    if (!has_changes()) return true;
    QMessageBox box(QMessageBox::Question, "Save the suite?", "The suite has changes that are not saved.",
                    QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, this);
    const int answer = box.exec();
    return answer == QMessageBox::Discard || (answer == QMessageBox::Save && save());
}

}  // namespace isoprobe
