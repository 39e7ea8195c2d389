#pragma once

#include <QTabBar>

#include "widgets/workspace.h"

namespace isoprobe {

/// The window's pages, each with the question that it answers.
class PageTabs : public QTabBar {
public:
    explicit PageTabs(Workspace& workspace);
    void refresh();

private:
    QSize tabSizeHint(int index) const override;
    QSize minimumTabSizeHint(int index) const override { return tabSizeHint(index); }
    void paintEvent(QPaintEvent* event) override;

    Workspace& workspace_;
};

/// The views of the page that is shown. It hides itself where there is only one.
class ViewTabs : public QTabBar {
public:
    explicit ViewTabs(Workspace& workspace);
    void refresh();

private:
    Workspace& workspace_;
};

}  // namespace isoprobe
