#include "widgets/page_tabs.h"

#include <QPainter>

#include "widgets/models/theme.h"

namespace isoprobe {
namespace {

const Workspace::TopPage& page_shown(const Workspace& workspace) {
    return Workspace::pages()[Workspace::page_of(workspace.currentIndex())];
}

}  // namespace

PageTabs::PageTabs(Workspace& workspace) : workspace_(workspace) {
    setAccessibleName("Pages");
    setUsesScrollButtons(false);
    for (const Workspace::TopPage& page : Workspace::pages())
        setAccessibleTabName(addTab(page.title), page.title + ": " + page.question);
    connect(this, &QTabBar::currentChanged, this,
            [this](int page) { workspace_.turn_to(Workspace::pages()[page].views[0].first, !hasFocus()); });
}

void PageTabs::refresh() {
    const QSignalBlocker quiet(this);
    for (int page = 0; page < count(); ++page)
        setTabEnabled(page, workspace_.can_show(Workspace::pages()[page].views[0].first));
    setCurrentIndex(Workspace::page_of(workspace_.currentIndex()));
}

QSize PageTabs::tabSizeHint(int index) const {
    return {QFontMetrics(scaled(font(), 0.9)).horizontalAdvance(Workspace::pages()[index].question) + 24,
            2 * fontMetrics().height() + 6};
}

void PageTabs::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    for (int index = 0; index < count(); ++index) {
        const QRect box = tabRect(index);
        const bool is_shown = index == currentIndex();
        if (is_shown && hasFocus()) painter.fillRect(box, theme::selection.shown());
        if (is_shown)
            painter.fillRect(QRect(box.left(), box.bottom() - 1, box.width(), 2), theme::accent.shown());
        painter.setOpacity(isTabEnabled(index) ? 1 : 0.45);
        painter.setFont(scaled(font(), 1, true));
        painter.setPen(is_shown ? theme::ink : theme::muted);
        painter.drawText(box.adjusted(0, 2, 0, 0), Qt::AlignHCenter | Qt::AlignTop, tabText(index));
        painter.setFont(scaled(font(), 0.9));
        painter.setPen(theme::muted);
        painter.drawText(box.adjusted(0, 0, 0, -4), Qt::AlignHCenter | Qt::AlignBottom,
                         Workspace::pages()[index].question);
        painter.setOpacity(1);
    }
}

ViewTabs::ViewTabs(Workspace& workspace) : workspace_(workspace) {
    setAccessibleName("Views");
    setDrawBase(false);
    setExpanding(false);
    connect(this, &QTabBar::currentChanged, this, [this](int index) {
        workspace_.turn_to(page_shown(workspace_).views[index].first, !hasFocus());
    });
}

void ViewTabs::refresh() {
    const QSignalBlocker quiet(this);
    const auto& views = page_shown(workspace_).views;
    while (count() > std::ssize(views)) removeTab(count() - 1);
    while (count() < std::ssize(views)) addTab({});
    for (int index = 0; index < count(); ++index) {
        setTabText(index, views[index].second);
        setTabEnabled(index, workspace_.can_show(views[index].first));
        if (views[index].first == workspace_.currentIndex()) setCurrentIndex(index);
    }
    setVisible(views.size() > 1);
}

}  // namespace isoprobe
