#include "widgets/pages/requests_dialog.h"

#include <fmt/format.h>

#include <QBoxLayout>
#include <QDialogButtonBox>
#include <QFontDatabase>
#include <QPlainTextEdit>
#include <QTabBar>

#include "engine/base/export_file.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/report/document/wording.h"
#include "widgets/parts/file_dialogs.h"
#include "widgets/parts/message_bar.h"
#include "widgets/parts/panel.h"
#include "widgets/parts/tables.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_attempts_listed = 2000;
constexpr std::size_t most_raw_bytes = 16'000;
constexpr int status_column = 3;

std::vector<std::string> exchange_row(const Suite& suite, const RecordedExchange& each) {
    std::vector<std::string> served;
    for (const auto& [attribute, value] : each.served) served.push_back(value);
    return {suite.routes[each.route].name,
            std::to_string(each.rollout + 1) + (each.call ? fmt::format(", call {}", *each.call) : "") +
                (each.attempt > 1 ? fmt::format(", try {}", each.attempt) : ""),
            each.variant ? variant_label(*each.variant) : "",
            each.status +
                (each.http_status > 0 && each.http_status != 200 ? fmt::format(" {}", each.http_status) : ""),
            each.duration_us > 0 ? std::to_string((each.duration_us + 500) / 1000) : "",
            each.started_us > 0 ? format_time(each.started_us, "%F %T") : "",
            join(served)};
}

}  // namespace

RequestsDialog::RequestsDialog(std::shared_ptr<const Analysis> analysis, int eval, int case_index,
                               Start start, QWidget* parent)
    : QDialog(parent),
      analysis_(std::move(analysis)),
      table_(plain_table("requests")),
      parts_(new QTabBar),
      bytes_(new QPlainTextEdit),
      list_panel_(new Panel("Attempts", table_)),
      bytes_panel_(new Panel("Raw bytes", bytes_)) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle("Requests");
    list_panel_->set_title("Attempts at case " +
                           one_line(analysis_->suite->evals[eval].cases[case_index].name, 40));
    parts_->setAccessibleName("Part");
    parts_->setDrawBase(false);
    for (const char* part : {"Request", "Response", "Response headers", "Output", "Error"})
        parts_->addTab(part);
    bytes_->setReadOnly(true);
    bytes_->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    bytes_->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    bytes_->setWordWrapMode(QTextOption::WrapAnywhere);
    bytes_panel_->add_control(parts_);
    bytes_panel_->add_control(button("Save…", [this] {
        save_as(*this, parts_->tabText(parts_->currentIndex()).toLower(), {"Text (*.txt)"},
                [this](const QString& path) { write_export(path.toStdString(), shown_part()); });
    }));
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    buttons->button(QDialogButtonBox::Close)->setDefault(true);
    QVBoxLayout* layout = page_layout(this);
    layout->addWidget(new MessageBar);
    layout->addWidget(split("requests", Qt::Vertical, {{list_panel_, 50}, {bytes_panel_, 50}}), 1);
    layout->addWidget(buttons);
    resize(1040, 620);
    table_->setFocus();

    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(table_, &QTableWidget::itemSelectionChanged, this, &RequestsDialog::load_selected);
    connect(parts_, &QTabBar::currentChanged, this, &RequestsDialog::show_part);
    connect(&jobs_, &Jobs::failed, this, [this](const QString& message) { announce(*this, message, true); });
    jobs_.add([this, run = analysis_, eval, case_index, start] {
        return [this, start, exchanges = read_exchanges(*run, eval, case_index)] { list(exchanges, start); };
    });
}

void RequestsDialog::list(std::vector<RecordedExchange> exchanges, Start start) {
    exchanges_ = std::move(exchanges);
    const auto fit = [&](const RecordedExchange& each) {
        return 2 * int{each.variant == start.variant && start.variant} + int{each.route == start.route};
    };
    auto row = std::ranges::max_element(exchanges_, {}, fit) - exchanges_.begin();
    if (exchanges_.size() > most_attempts_listed) {
        const auto first = std::min<std::ptrdiff_t>(row, std::ssize(exchanges_) - most_attempts_listed);
        list_panel_->set_caption(QString("%1 of %2 are listed. A variant's “raw” link leads to the others.")
                                     .arg(most_attempts_listed)
                                     .arg(exchanges_.size()));
        exchanges_ = {exchanges_.begin() + first, exchanges_.begin() + first + most_attempts_listed};
        row -= first;
    }
    Table rows{{"Route", "Rollout", "Variant", "Status", "ms", "Sent (UTC)", "Served by"}};
    for (const RecordedExchange& each : exchanges_) rows.push_back(exchange_row(*analysis_->suite, each));
    fill_table(*table_, rows,
               {"Where it was sent.", "Which pass over the cases it belongs to.",
                "Which of the case's outputs it got.", "Only an ok reply enters a statistic.",
                "Milliseconds from sending to the last byte.", "When it was sent."});
    for (int place = 0; place < table_->rowCount(); ++place)
        cell_at(*table_, place, status_column).colour =
            exchanges_[place].status == name_of(Status::Ok) ? theme::ink : theme::bad;
    table_->selectRow(static_cast<int>(row));
}

void RequestsDialog::load_selected() {
    if (table_->currentRow() < 0) return;
    jobs_.replace([this, path = analysis_->path, id = exchanges_[table_->currentRow()].observation] {
        return [this, raw = read_raw_exchange(path, id)] {
            raw_ = raw;
            show_part();
        };
    });
}

const std::string& RequestsDialog::shown_part() const {
    return *std::array{&raw_.request, &raw_.response, &raw_.response_headers, &raw_.output, &raw_.error}.at(
        parts_->currentIndex());
}

void RequestsDialog::show_part() {
    const std::string& part = shown_part();
    bytes_->setPlainText(several_lines(start_of(part, most_raw_bytes)));
    bytes_panel_->set_caption(
        part.empty()
            ? "The run file holds none for this attempt."
            : to_qt(counted(std::ssize(part), "byte") +
                    (part.size() > most_raw_bytes ? ". This is their start; Save writes them all." : ".")));
}

}  // namespace isoprobe
