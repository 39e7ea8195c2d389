#pragma once

#include <QDialog>
#include <map>

#include "widgets/state/session.h"

class QComboBox;
class QLineEdit;
class QPushButton;

namespace isoprobe {

class DatasetPreview;

/// Maps the columns of recorded replies, and makes a run of them. It stays open after a fault, and deletes
/// itself when closed.
class ImportDialog : public QDialog {
public:
    ImportDialog(Session& session, QStringList paths, QWidget* parent);

private:
    void offer_columns();
    void show_roles();
    void start();

    Session& session_;
    QStringList paths_;
    DatasetPreview* preview_;
    std::map<std::string, QComboBox*> fields_;
    QLineEdit* extract_;
    QLineEdit* filter_;
    QComboBox* level_;
    QPushButton* import_;
};

}  // namespace isoprobe
