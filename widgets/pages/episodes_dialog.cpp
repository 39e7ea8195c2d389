#include "widgets/pages/episodes_dialog.h"

#include <QBoxLayout>
#include <QDialogButtonBox>

#include "engine/report/document/episode_views.h"
#include "widgets/parts/message_bar.h"
#include "widgets/parts/panel.h"
#include "widgets/parts/plain_document.h"

namespace isoprobe {

EpisodesDialog::EpisodesDialog(std::shared_ptr<const Run> run, int eval, int case_index,
                               std::array<std::size_t, 2> first_shown, QWidget* parent)
    : QDialog(parent),
      run_(std::move(run)),
      eval_(eval),
      case_index_(case_index),
      episodes_(episodes_of(*run_, eval, case_index)),
      choices_{choice_box("Left episode", {}, 36), choice_box("Right episode", {}, 36)},
      text_(new PlainDocument) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle("Two episodes");
    QStringList titles;
    for (const EpisodeRef& each : episodes_) titles.append(one_line(episode_title(*run_, eval, each)));
    for (std::size_t side = 0; side < 2; ++side) {
        choices_.at(side)->addItems(titles);
        choices_.at(side)->setCurrentIndex(
            static_cast<int>(std::min(first_shown.at(side), episodes_.size() - 1)));
        connect(choices_.at(side), &QComboBox::currentIndexChanged, this, &EpisodesDialog::load);
    }
    text_->setAccessibleName("Episodes side by side");
    auto* body = new QWidget;
    auto* columns = new QVBoxLayout(body);
    columns->setContentsMargins({});
    columns->addWidget(row_of({choices_[0], nullptr, choices_[1], nullptr}));
    columns->addWidget(text_, 1);
    auto* panel = new Panel("Two episodes", body);
    panel->set_title("Case " + one_line(run_->suite->evals[eval].cases[case_index].name, 40));
    panel->set_caption(
        "Each turn shows what the app added, and then the model's reply. The first difference in each is "
        "marked.");
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    QVBoxLayout* layout = page_layout(this);
    layout->addWidget(new MessageBar);
    layout->addWidget(panel, 1);
    layout->addWidget(buttons);
    resize(1120, 680);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(&jobs_, &Jobs::failed, this, [this](const QString& message) { announce(*this, message, true); });
    load();
}

void EpisodesDialog::load() {
    if (episodes_.empty()) return;
    jobs_.replace([this, pair = std::array{episodes_[choices_[0]->currentIndex()],
                                           episodes_[choices_[1]->currentIndex()]}] {
        return [this, rows = side_by_side(*run_, eval_, case_index_, pair)] { text_->show_columns(rows); };
    });
}

}  // namespace isoprobe
