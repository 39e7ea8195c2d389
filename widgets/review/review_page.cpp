#include "widgets/review/review_page.h"

#include <QBoxLayout>
#include <QFileInfo>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QScreen>
#include <QShortcut>

#include "engine/base/error.h"
#include "engine/base/time.h"
#include "widgets/parts/file_dialogs.h"
#include "widgets/parts/message_bar.h"
#include "widgets/parts/panel.h"
#include "widgets/parts/plain_document.h"
#include "widgets/review/presentation.h"
#include "widgets/review/review_export.h"
#include "widgets/review/slide_list.h"
#include "widgets/review/slide_view.h"

namespace isoprobe {

ReviewPage::ReviewPage(Session& session, Selection& selection)
    : session_(session),
      selection_(selection),
      slides_(new SlideList(std::bind_front(&ReviewPage::store_edits, this))),
      view_(new SlideView(1.7)),
      slide_panel_(new Panel("Review", view_)) {
    QVBoxLayout* layout = page_layout(this);
    layout->addWidget(build_pickers());
    layout->addWidget(
        split("review", Qt::Horizontal,
              {{split("review-notes", Qt::Vertical,
                      {{new Panel("Slides", slides_), 60}, {new Panel("Notes", build_notes()), 40}}),
                21},
               {slide_panel_, 79}}),
        1);
    connect(&slides_->list(), &QListWidget::currentRowChanged, this, &ReviewPage::show_slide);
    view_->text().on_link([this](const QString&, int number) { show_example(number); });
    connect(&jobs_, &Jobs::failed, this, [this](const QString& message) {
        view_->show_slide(
            {"", "This review cannot be made.", tone::bad, StyledText().write(message.toStdString())});
        announce(*this, message, true);
    });
}

ReviewPage::~ReviewPage() {
    if (!note_->text().trimmed().isEmpty() && !noted_run_.empty())
        attempt(*this, [this] { add_note(noted_run_, note_->text().toStdString()); });
}

QWidget* ReviewPage::build_pickers() {
    std::vector<QWidget*> row;
    for (const auto& [box, name] :
         {std::pair{&good_, "Good run"}, {&bad_, "Bad run"}, {&diagnosis_, "Diagnosis"}}) {
        QComboBox* made = *box = choice_box(name, {}, 27);
        connect(made, &QComboBox::activated, this, [this, made] { pick(*made); });
        row.insert(row.end(), {short_label("caption", name), made});
    }
    needs_incident_ = {button("Export…", [this] { choose_export(); }),
                       main_button("Present", [this] { present(); })};
    row.push_back(nullptr);
    row.insert(row.end(), needs_incident_.begin(), needs_incident_.end());
    return row_of(row);
}

QWidget* ReviewPage::build_notes() {
    notes_ = new QListWidget;
    notes_->setAccessibleName("Notes on the bad run");
    notes_->setWordWrap(true);
    notes_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    note_ = new QLineEdit;
    note_->setAccessibleName("New note");
    note_->setPlaceholderText("Add a note, and press Enter");
    note_->setToolTip("Notes are kept in the bad run's file. Select one and press Delete to remove it.");
    needs_incident_.push_back(note_);
    connect(note_, &QLineEdit::returnPressed, this, &ReviewPage::add_typed_note);
    new QShortcut(
        QKeySequence::Delete, notes_,
        [this] {
            if (!incident_ || notes_->currentRow() < 0 || !note_->text().isEmpty()) return;
            const RunNote note = incident_->notes[notes_->currentRow()];
            change_notes([&](const std::string& path) { remove_note(path, note.id); });
            announce(*this, "The note is removed. It read: " + to_qt(note.text));
        },
        Qt::WidgetShortcut);
    auto* box = new QWidget;
    auto* layout = new QVBoxLayout(box);
    layout->setContentsMargins(0, 0, 0, 4);
    layout->addWidget(notes_, 1);
    layout->addWidget(note_);
    return box;
}

QWidget* ReviewPage::first_focus() {
    return &slides_->list();
}

void ReviewPage::refresh() {
    const OpenedRun& run = session_.opened();
    if (session_.phase() != Session::Phase::Done) {
        if (!files_.bad.empty() && files_ != opened_files_) return;  // runs were picked by hand
        jobs_.drop();
        files_ = opened_files_ = {};
        loaded_for_.reset();
        show_incident(nullptr);
        return view_->show_slide(
            {"", "A review needs a finished run.", tone::muted,
             StyledText().write("Run the suite, or pick a run under History and press Review.")});
    }
    if (loaded_for_.lock() == run.analysis) return;
    loaded_for_ = run.analysis;
    IncidentFiles opened{run.analysis->path};
    if (run.baseline) opened.good = run.baseline->analysis().path;
    if (std::exchange(opened_files_, opened) != opened) files_ = opened;
    load();
}

void ReviewPage::review(IncidentFiles files) {
    refresh();
    files_ = std::move(files);
    load();
}

void ReviewPage::load() {
    add_typed_note();
    show_incident(nullptr);
    view_->show_slide({"", "Reading the runs…", tone::muted});
    jobs_.replace([this, files = files_, texts = session_.texts(),
                   open = session_.phase() == Session::Phase::Done ? session_.opened() : OpenedRun()] {
        return [this, incident = freed_in_background(
                          std::make_shared<const Incident>(read_incident(files, texts, open)))] {
            show_incident(incident);
            check_receipts_later();
        };
    });
}

void ReviewPage::check_receipts_later() {
    jobs_.replace([this, checked = incident_] {
        return [this, receipts = check_receipts(*checked)] {
            change_incident([&](Incident& incident) { incident.receipts = receipts; });
        };
    });
}

void ReviewPage::change_incident(const std::function<void(Incident&)>& change) {
    if (!incident_) return;
    Incident changed = *incident_;
    change(changed);
    show_incident(freed_in_background(std::make_shared<const Incident>(std::move(changed))));
}

void ReviewPage::store_edits(const std::vector<SlideEdit>& edits) {
    // Where the file cannot be written, the edits still hold until another review is opened.
    attempt(*this, [&] { write_slide_edits(noted_run_, edits); });
    change_incident([&](Incident& incident) { incident.edits = edits; });
}

void ReviewPage::offer_runs(QComboBox& box, bool diagnoses, const OpenedRun* chosen) {
    box.clear();
    if (&box != bad_) box.addItem("None", "");
    for (const NearbyRun& run : incident_->nearby) {
        const auto entry = std::ranges::find(incident_->history.entries, run.path, &HistoryEntry::path);
        if (run.is_diagnosis != diagnoses ||
            (&box == good_ && run.path == whole_path(incident_->bad.run->path)))
            continue;
        box.addItem(
            to_qt(format_time(run.created_us, "%F %T")) +
                (entry == incident_->history.entries.end() ? "" : ", " + to_qt(name_of(entry->verdict))),
            to_qt(run.path));
    }
    const QString path = chosen != nullptr && *chosen ? to_qt(whole_path(chosen->run->path)) : "";
    if (box.findData(path) < 0) box.addItem(one_line(QFileInfo(path).fileName().toStdString(), 40), path);
    box.setCurrentIndex(box.findData(path));
    box.addItem("Another file…");
}

void ReviewPage::pick(QComboBox& box) {
    const QString path = box.currentData().isValid() ? box.currentData().toString()
                                                     : ask_for_file(*this, box.accessibleName(), run_files);
    if (path.isEmpty() && !box.currentData().isValid()) return show_incident(incident_);
    if (incident_) files_.bad = incident_->bad.run->path;
    if (&box == bad_) {
        files_ = {path.toStdString()};
    } else {
        (&box == good_ ? files_.good : files_.diagnosis) = path.toStdString();
    }
    load();
}

void ReviewPage::show_incident(std::shared_ptr<const Incident> incident) {
    incident_ = std::move(incident);
    review_ = incident_ ? review_of(*incident_) : Review();
    for (QWidget* control : needs_incident_) control->setEnabled(incident_ != nullptr);
    notes_->clear();
    slide_panel_->set_title("Review");
    if (!incident_) return slides_->show_slides({}, {}, Texts::Shown);
    noted_run_ = incident_->bad.run->path;
    offer_runs(*good_, false, incident_->bad.baseline ? &incident_->bad.baseline->opened() : nullptr);
    offer_runs(*bad_, false, &incident_->bad);
    offer_runs(*diagnosis_, true, &incident_->diagnosis);
    for (const RunNote& note : incident_->notes)
        notes_->addItem(incident_->texts == Texts::Hidden ? "(hidden)" : one_line(note.text, 300));
    slides_->show_slides(review_, incident_->edits, incident_->texts);
}

void ReviewPage::show_slide() {
    const int step = slides_->list().currentRow();
    if (step < 0 || step >= std::ssize(review_.slides)) return;
    slide_panel_->set_title(one_line(review_.slides[step].content.title));
    view_->show_slide(review_.slides[step].content);
}

void ReviewPage::show_example(int number) {
    if (!incident_ || session_.busy()) return;
    const auto show = [this, example = review_.examples.at(number)] {
        selection_.show_cases(example.eval, {}, {}, example.case_index);
    };
    const auto is_open = [this, path = to_qt(incident_->bad.run->path)] {
        return QFileInfo(to_qt(session_.analysis()->path)) == QFileInfo(path);
    };
    if (is_open()) return show();
    connect(
        &session_, &Session::arrived, this, [=] { is_open() ? show() : void(); }, Qt::SingleShotConnection);
    session_.open_earlier_run(to_qt(incident_->bad.run->path));
}

void ReviewPage::change_notes(const std::function<void(const std::string&)>& change) {
    attempt(*this, [&] {
        change(noted_run_);
        note_->clear();
        change_incident([this](Incident& incident) { incident.notes = read_notes(noted_run_); });
    });
}

void ReviewPage::add_typed_note() {
    if (!note_->text().trimmed().isEmpty())
        change_notes([this](const std::string& path) { add_note(path, note_->text().toStdString()); });
}

void ReviewPage::present() {
    if (!incident_) return;
    std::vector<int> rows;
    for (int row = 0; row < std::ssize(review_.slides); ++row) {
        if (!review_.slides[row].hidden) rows.push_back(row);
    }
    const auto first = std::ranges::lower_bound(rows, slides_->list().currentRow()) - rows.begin();
    auto* presentation = new Presentation(review_, static_cast<int>(first), this);
    connect(presentation, &QDialog::finished, this,
            [this, presentation, rows] { slides_->list().setCurrentRow(rows[presentation->shown()]); });
    presentation->setGeometry(screen()->geometry());
    presentation->showFullScreen();
    presentation->activateWindow();
}

void ReviewPage::choose_export() {
    add_typed_note();
    save_as(*this, "incident-review", {"PDF document (*.pdf)", "HTML page (*.html)"},
            [this](const QString& path) { export_to(path); });
}

void ReviewPage::export_to(const QString& path) const {
    if (!incident_) throw InputError("the review is not ready yet.");
    Incident checked = *incident_;
    if (checked.receipts.empty()) checked.receipts = check_receipts(checked);
    export_review(review_of(checked), path);
}

}  // namespace isoprobe
