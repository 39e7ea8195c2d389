#pragma once

#include <map>

#include "engine/report/document/text_layout.h"
#include "widgets/parts/panel.h"
#include "widgets/state/jobs.h"

class QTableWidget;

namespace isoprobe {

/// The first rows of a dataset or a log, with what each column is taken for.
class DatasetPreview : public QWidget {
    Q_OBJECT
public:
    DatasetPreview();

    /// It reads the file unless it is the one shown.
    void show_file(const QString& path);
    /// By column.
    void show_roles(const std::map<std::string, std::string>& roles);
    const std::vector<std::string>& columns() const { return rows_[0]; }

signals:
    void columns_changed();

private:
    void fill();

    QString path_;
    Table rows_{{}};
    std::map<std::string, std::string> roles_;
    QTableWidget* table_;
    Panel* panel_;
    Jobs jobs_;
};

}  // namespace isoprobe
