#pragma once

#include "widgets/parts/page.h"

class QAction;
class QTableWidget;

namespace isoprobe {

class Panel;

/// The ways to begin, and the recent files.
class StartPage : public Page {
    Q_OBJECT
public:
    StartPage();

    /// A card with a button for the action, and a line about it.
    void offer(QAction& action, const QString& description);
    void refresh() override;
    QWidget* first_focus() override;

signals:
    void open_requested(const QString& path);

private:
    QWidget* cards_;
    QTableWidget* recent_;
    Panel* recent_panel_;
    QStringList paths_;
};

}  // namespace isoprobe
