#pragma once

#include <map>

#include "engine/report/document/text_layout.h"
#include "widgets/parts/panel.h"
#include "widgets/state/jobs.h"

class QComboBox;
class QTableWidget;

namespace isoprobe {

/// The first rows of a dataset or a log, with what each column is taken for.
class DatasetPreview : public QWidget {
    Q_OBJECT
public:
    DatasetPreview();

    /// It reads the file unless it is the one shown.
    void show_file(const QString& path, const std::string& encoding);
    /// As it is chosen; empty for UTF-8.
    std::string encoding() const;
    /// By column.
    void show_roles(const std::map<std::string, std::string>& roles);
    const std::vector<std::string>& columns() const { return rows_[0]; }

signals:
    void columns_changed();
    void encoding_chosen();

private:
    void fill();

    std::pair<QString, std::string> shown_;  // the path and the encoding
    Table rows_{{}};
    std::map<std::string, std::string> roles_;
    QTableWidget* table_;
    QComboBox* encodings_;
    Panel* panel_;
    Jobs jobs_;
};

}  // namespace isoprobe
