#include "widgets/review/slide_list.h"

#include <QBoxLayout>
#include <QDialog>
#include <QDialogButtonBox>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QPlainTextEdit>
#include <QToolButton>

#include "widgets/models/plain_text.h"
#include "widgets/parts/controls.h"

namespace isoprobe {

SlideList::SlideList(std::function<void(std::vector<SlideEdit>)> store)
    : store_(std::move(store)), list_(new QListWidget) {
    list_->setAccessibleName("Slides");
    list_->setToolTip("Clear a slide's box to leave it out of the presentation and the exports.");
    list_->setWordWrap(true);
    list_->setSpacing(2);
    list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    const auto tool = [this](const QString& text, const QString& name, std::function<void()> action) {
        auto* made = new QToolButton;
        made->setText(text);
        made->setAccessibleName(name);
        made->setToolTip(name);
        connect(made, &QToolButton::clicked, this, std::move(action));
        return made;
    };
    typing_ = {tool("Edit…", "Edit the slide",
                    [this] { ask_for_edit(edits_.at(list_->currentRow()), list_->currentItem()->text()); }),
               tool("Conclusion…", "Put a conclusion first", [this] {
                   const auto known = std::ranges::find(edits_, conclusion_slide, &SlideEdit::slide);
                   ask_for_edit(known == edits_.end() ? SlideEdit{conclusion_slide} : *known, "Conclusion");
               })};
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(list_, 1);
    tools_ = row_of({tool("↑", "Move the slide up", [this] { move(-1); }),
                     tool("↓", "Move the slide down", [this] { move(1); }), typing_[0], typing_[1], nullptr});
    tools_->layout()->setSpacing(0);
    layout->addWidget(tools_);
    connect(list_, &QListWidget::currentRowChanged, this, [this](int row) {
        if (row >= 0) selected_ = edits_[row].slide;
    });
    // Queued, since storing makes the list anew, and with it the item that is signalling.
    connect(
        list_, &QListWidget::itemChanged, this,
        [this] {
            for (int row = 0; row < list_->count(); ++row)
                edits_[row].hidden = list_->item(row)->checkState() == Qt::Unchecked;
            store_(edits_);
        },
        Qt::QueuedConnection);
}

void SlideList::show_slides(const Review& review, const std::vector<SlideEdit>& edits, Texts texts) {
    int selected = 0;
    {
        const QSignalBlocker quiet(list_);
        list_->clear();
        edits_.clear();
        for (const Slide& slide : review.slides) {
            const auto known = std::ranges::find(edits, slide.id, &SlideEdit::slide);
            edits_.push_back(known == edits.end() ? SlideEdit{slide.id} : *known);
            if (slide.id == selected_) selected = list_->count();
            (new QListWidgetItem(one_line(slide.content.title), list_))
                ->setCheckState(slide.hidden ? Qt::Unchecked : Qt::Checked);
        }
    }
    for (const SlideEdit& edit : edits) {
        if (std::ranges::count(review.slides, edit.slide, &Slide::id) == 0) edits_.push_back(edit);
    }
    tools_->setEnabled(!review.slides.empty());
    for (QWidget* control : typing_) control->setEnabled(texts == Texts::Shown);
    list_->setCurrentRow(selected);
}

void SlideList::move(int rows) {
    const int from = list_->currentRow(), to = from + rows;
    if (to < 0 || to >= list_->count()) return;
    std::swap(edits_[from], edits_[to]);
    store_(edits_);
}

void SlideList::ask_for_edit(SlideEdit edit, const QString& title) {
    const bool is_conclusion = edit.slide == conclusion_slide;
    QDialog dialog(this);
    dialog.setWindowTitle(is_conclusion ? "Conclusion" : "Edit the slide");
    auto* title_field = new QLineEdit(to_qt(edit.title));
    title_field->setAccessibleName("Title");
    title_field->setPlaceholderText(edit.title.empty() ? title : "");
    auto* text_field = new QPlainTextEdit(to_qt(edit.text));
    text_field->setAccessibleName("Your text");
    text_field->setTabChangesFocus(true);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Save | QDialogButtonBox::Cancel);
    connect(buttons, &QDialogButtonBox::accepted, &dialog, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, &dialog, &QDialog::reject);
    QVBoxLayout* layout = page_layout(&dialog);
    for (QWidget* part : std::initializer_list<QWidget*>{
             plain_label("caption", "Title"), title_field,
             plain_label(
                 "caption",
                 is_conclusion
                     ? "Your conclusion. Its first line is the headline. Empty it to take the slide away."
                     : "Your text. It is marked as yours, and what was measured stays as it is."),
             text_field, buttons})
        layout->addWidget(part);
    dialog.resize(560, 320);
    if (is_conclusion) text_field->setFocus();
    if (dialog.exec() != QDialog::Accepted) return;
    edit.title = title_field->text().trimmed().toStdString();
    edit.text = text_field->toPlainText().trimmed().toStdString();
    const auto known = std::ranges::find(edits_, edit.slide, &SlideEdit::slide);
    selected_ = edit.slide;
    if (known - edits_.begin() < list_->count()) {
        *known = std::move(edit);
    } else {
        std::erase_if(edits_, [&](const SlideEdit& each) { return each.slide == selected_; });
        edits_.insert(edits_.begin(), std::move(edit));
    }
    store_(edits_);
}

}  // namespace isoprobe
