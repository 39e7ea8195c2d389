#include "widgets/setup/dataset_preview.h"

#include <QBoxLayout>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/import/promptfoo.h"
#include "engine/suite/csv.h"
#include "widgets/parts/tables.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_rows_previewed = 30;
constexpr std::size_t most_columns_previewed = 100;

DatasetIndex first_dataset_in(const std::string& path) {
    std::vector<NamedFile> files = read_unpacked(path);
    if (files.empty()) throw InputError({path}, "the archive is empty", "Pick another file");
    if (std::optional<DatasetIndex> results = read_promptfoo_results(files[0])) return std::move(*results);
    return index_dataset(std::move(files[0]), {});
}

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

DatasetPreview::DatasetPreview() : table_(plain_table("preview")), panel_(new Panel("Preview", table_)) {
    (new QVBoxLayout(this))->addWidget(panel_);
    layout()->setContentsMargins({});
    panel_->set_caption("Choose a file, or drop one here.");
    connect(&jobs_, &Jobs::failed, this, [this](const QString& message) {
        panel_->set_caption("✗ " + one_line(message.toStdString(), 400));
    });
}

void DatasetPreview::show_file(const QString& path) {
    if (std::exchange(path_, path) == path) return;
    jobs_.drop();
    rows_ = {{}};
    fill();
    panel_->set_caption(path.isEmpty() ? "Choose a file, or drop one here." : "Reading…");
    if (path.isEmpty()) return;
    jobs_.add([this, path] {
        const DatasetIndex dataset = first_dataset_in(path.toStdString());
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
