#include "widgets/setup/dataset_preview.h"

#include <QBoxLayout>
#include <QComboBox>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/import/log_files.h"
#include "engine/table/csv.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/tables.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_rows_previewed = 30;
constexpr std::size_t most_columns_previewed = 100;

Table first_rows(const DatasetIndex& dataset) {
    Table rows{dataset.outline.columns};
    rows[0].resize(std::min(rows[0].size(), most_columns_previewed));
    for (std::size_t index = 0; index < std::min(dataset.size, most_rows_previewed); ++index) {
        const Row row = dataset.row(index);
        std::vector<std::string> cells;
        for (const std::string& column : rows[0]) {
            const auto cell = row.cells.find(column);
            cells.push_back(cell == row.cells.end() ? "" : start_of(cell->second.text, 300));
        }
        rows.push_back(std::move(cells));
    }
    return rows;
}

}  // namespace

DatasetPreview::DatasetPreview()
    : table_(plain_table("preview")),
      encodings_(choice_box("Encoding", {}, 16)),
      panel_(new Panel("Preview", table_)) {
    encodings_->addItem("UTF-8", "");
    for (const auto& [name, script] : {std::pair{"windows-1252", "Western"},
                                       {"windows-1250", "Central European"},
                                       {"windows-1251", "Cyrillic"},
                                       {"windows-1253", "Greek"},
                                       {"windows-1254", "Turkish"},
                                       {"windows-1255", "Hebrew"},
                                       {"windows-1256", "Arabic"},
                                       {"windows-1257", "Baltic"},
                                       {"cp932", "Japanese"},
                                       {"gb18030", "Simplified Chinese"},
                                       {"big5", "Traditional Chinese"},
                                       {"cp949", "Korean"},
                                       {"macintosh", "Western, Mac"}})
        encodings_->addItem(QString("%1 (%2)").arg(name, script), name);
    encodings_->setToolTip(
        "For a file that is not UTF-8. Choose the one with which the preview reads rightly.");
    panel_->add_control(encodings_);
    connect(encodings_, &QComboBox::activated, this, &DatasetPreview::encoding_chosen);
    (new QVBoxLayout(this))->addWidget(panel_);
    layout()->setContentsMargins({});
    panel_->set_caption("Choose a file, or drop one here.");
    connect(&jobs_, &Jobs::failed, this, [this](const QString& message) {
        panel_->set_caption("✗ " + one_line(message.toStdString(), 400));
    });
}

std::string DatasetPreview::encoding() const {
    return encodings_->currentData().toString().toStdString();
}

void DatasetPreview::show_file(const QString& path, const std::string& encoding) {
    const std::pair wanted(path, encoding);
    if (std::exchange(shown_, wanted) == wanted) return;
    if (encodings_->findData(to_qt(encoding)) < 0)
        encodings_->addItem(one_line(encoding, 30), to_qt(encoding));
    encodings_->setCurrentIndex(encodings_->findData(to_qt(encoding)));
    jobs_.drop();
    rows_ = {{}};
    fill();
    panel_->set_caption(path.isEmpty() ? "Choose a file, or drop one here." : "Reading…");
    if (path.isEmpty()) return;
    jobs_.add([this, path, encoding] {
        const DatasetIndex dataset = read_logs({path.toStdString()}, encoding, {})[0].rows;
        return [this, rows = first_rows(dataset), count = static_cast<std::ptrdiff_t>(dataset.size)] {
            rows_ = rows;
            fill();
            panel_->set_caption(to_qt(counted(count, "row") +
                                      (count >= std::ssize(rows) ? ", of which these are the first." : ".")));
            emit columns_changed();
        };
    });
}

void DatasetPreview::show_roles(const std::map<std::string, std::string>& roles) {
    if (std::exchange(roles_, roles) != roles) fill();
}

void DatasetPreview::fill() {
    Table shown = rows_;
    for (std::string& title : shown[0]) {
        const auto role = std::ranges::find_if(
            roles_, [&](const auto& each) { return column_key(each.first) == column_key(title); });
        if (role != roles_.end()) title += " → " + role->second;
    }
    fill_table(*table_, shown);
}

}  // namespace isoprobe
