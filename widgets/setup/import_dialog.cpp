#include "widgets/setup/import_dialog.h"

#include <QFileInfo>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/import/import.h"
#include "engine/scoring/answer.h"
#include "engine/table/csv.h"
#include "engine/workflows/evaluate.h"
#include "widgets/models/plain_text.h"
#include "widgets/parts/message_bar.h"
#include "widgets/setup/dataset_preview.h"
#include "widgets/state/sample_incident.h"

namespace isoprobe {
namespace {

QString field_meaning(const std::string& field) {
    static const std::map<std::string, QString> meanings{
        {"case",
         "Records with the same value answer the same question. Without it, equal requests are one case."},
        {"rollout", "Which repeat it is. Without it, records count in their order."},
        {"route", "Who answered: a region, a provider or a configuration."},
        {"output", "The reply's text."},
        {"messages",
         "A whole conversation, which is read as an episode with a turn for each message of the model."},
        {"episode",
         "Records with the same value are the calls of one episode. A tool's traces are found by "
         "themselves."},
        {"expected", "The right answer."},
        {"score", "A score from 0 to 1 that was given elsewhere."}};
    return meanings.contains(field)
               ? meanings.at(field)
               : "The reply's " + to_qt(replace_all(field, "_", " ")) + ", if it was recorded.";
}

}  // namespace

ImportDialog::ImportDialog(Session& session, QStringList paths, QWidget* parent)
    : QDialog(parent),
      session_(session),
      paths_(std::move(paths)),
      preview_(new DatasetPreview),
      extract_(new QLineEdit),
      filter_(new QLineEdit),
      level_(choice_box("Level", {"bytes", "json", "answer", "actions", "meaning"}, 14)),
      import_(main_button("Import", [this] { start(); })) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle("Import logs");
    auto* fields = new QWidget;
    auto* form = new QFormLayout(fields);
    form->setContentsMargins(0, 4, 6, 4);
    for (const std::string& field : import_fields()) {
        QComboBox* box = fields_[field] = choice_box(to_qt("Column of " + field), {}, 14);
        box->setToolTip(field_meaning(field));
        form->addRow(short_label("field", to_qt(field)), box);
        connect(box, &QComboBox::currentIndexChanged, this, &ImportDialog::show_roles);
    }
    extract_->setAccessibleName("Extract");
    extract_->setPlaceholderText("a regular expression, or /Pointer");
    extract_->setToolTip("Finds the answer in each reply. Empty takes the whole text.");
    form->insertRow(6, short_label("field", "extract"), extract_);
    level_->setToolTip("What “the same” means. For prose take meaning, which a small local model judges.");
    form->insertRow(7, short_label("field", "level"), level_);
    filter_->setAccessibleName("Where");
    filter_->setPlaceholderText("COLUMN=VALUE, with commas");
    filter_->setToolTip("Keeps only the records that have these values.");
    form->insertRow(8, short_label("field", "where"), filter_);
    auto* mapping = new Panel("Columns", scrolling(fields));
    mapping->set_caption("It needs a case or a prompt, and an output or a score.");
    QVBoxLayout* layout = page_layout(this);
    layout->addWidget(new MessageBar);
    layout->addWidget(
        plain_label("title", one_line(QFileInfo(paths_[0]).fileName().toStdString(), 80) +
                                 (paths_.size() > 1 ? QString(" and %1 more").arg(paths_.size() - 1) : "")));
    layout->addWidget(split("import", Qt::Horizontal, {{mapping, 33}, {preview_, 67}}), 1);
    layout->addWidget(row_of({nullptr, button("Cancel", [this] { reject(); }), import_}));
    import_->setDefault(true);
    resize(1040, 600);

    connect(preview_, &DatasetPreview::columns_changed, this, &ImportDialog::offer_columns);
    connect(&session, &Session::changed, this, &ImportDialog::show_roles);
    connect(&session, &Session::failed, this,
            [this](const QString& message) { announce(*this, message, true); });
    connect(&session, &Session::arrived, this, &QDialog::accept);
    connect(preview_, &DatasetPreview::encoding_chosen, this,
            [this] { preview_->show_file(paths_[0], preview_->encoding()); });
    preview_->show_file(paths_[0], "");
    show_roles();
}

void ImportDialog::offer_columns() {
    for (const auto& [field, box] : fields_) {
        box->clear();
        box->addItem("none", "");
        for (const std::string& column : preview_->columns()) {
            box->addItem(one_line(column, 40), to_qt(column));
            // The first of a tool's scores is shown as chosen, and the others can be.
            const bool is_score =
                field == "score" && column.starts_with("score:") && box->currentIndex() == 0;
            if (makes_episodes(field)) continue;
            if (column_key(column) == field || is_score || (field == "logprobs" && column == "top_logprobs"))
                box->setCurrentIndex(box->count() - 1);
        }
    }
}

void ImportDialog::show_roles() {
    std::map<std::string, std::string> roles;
    for (const auto& [field, box] : fields_) {
        if (box->currentIndex() > 0) roles[box->currentData().toString().toStdString()] = field;
    }
    preview_->show_roles(roles);
    import_->setEnabled(!session_.busy() &&
                        (fields_.at("case")->currentIndex() > 0 || fields_.at("prompt")->currentIndex() > 0 ||
                         fields_.at("messages")->currentIndex() > 0));
}

void ImportDialog::start() {
    ImportOptions options{.function = QFileInfo(paths_[0]).baseName().toStdString(),
                          .encoding = preview_->encoding()};
    for (const QString& path : paths_) options.paths.push_back(path.toStdString());
    for (const auto& [field, box] : fields_) {
        if (box->currentIndex() > 0 || !makes_episodes(field))
            options.columns[field] = box->currentData().toString().toStdString();
    }
    options.eval.extract = extract_->text().toStdString();
    options.eval.level = level_named(level_->currentText().toStdString()).value();
    attempt(*this, [&] {
        for (const QString& filter : filter_->text().split(',', Qt::SkipEmptyParts)) {
            if (!filter.contains('='))
                throw InputError(in_quotes(filter.toStdString()) +
                                 " has no \"=\". Write it as COLUMN=VALUE.");
            options.filters.emplace_back(filter.section('=', 0, 0).trimmed().toStdString(),
                                         filter.section('=', 1).trimmed().toStdString());
        }
        const AnswerExtractor checked(options.eval.extract);
        session_.import_logs(options, new_run_path(data_folder(), {options.function}));
    });
}

}  // namespace isoprobe
