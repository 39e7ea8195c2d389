#include "widgets/parts/controls.h"

#include <QAbstractItemView>
#include <QBoxLayout>
#include <QLabel>
#include <QScrollArea>
#include <QSplitter>
#include <QToolButton>

#include "widgets/state/memory.h"

namespace isoprobe {

QLabel* plain_label(const QString& role, const QString& text) {
    QLabel* label = short_label(role, text);
    label->setWordWrap(true);
    label->setMinimumWidth(1);
    return label;
}

QLabel* short_label(const QString& role, const QString& text) {
    auto* label = new QLabel;
    label->setObjectName(role);
    label->setTextFormat(Qt::PlainText);
    label->setAlignment(Qt::AlignLeft | Qt::AlignAbsolute | Qt::AlignVCenter);
    label->setText(text);
    return label;
}

QPushButton* button(const QString& text, std::function<void()> action) {
    auto* made = new QPushButton(text);
    made->setAutoDefault(true);  // so that Enter presses it, as Space does
    QObject::connect(made, &QPushButton::clicked, made, std::move(action));
    return made;
}

QPushButton* main_button(const QString& text, std::function<void()> action) {
    QPushButton* made = button(text, std::move(action));
    made->setObjectName("main");
    return made;
}

QToolButton* toggle(const QString& text, const QString& tip, std::function<void()> action) {
    auto* made = new QToolButton;
    made->setText(text);
    made->setToolTip(tip);
    made->setCheckable(true);
    made->setChecked(recall("layout/" + text).toBool());
    QObject::connect(made, &QToolButton::toggled, made, [text, action = std::move(action)](bool on) {
        remember("layout/" + text, on);
        action();
    });
    return made;
}

QComboBox* choice_box(const QString& name, const QStringList& choices, int characters) {
    auto* box = new QComboBox;
    box->setAccessibleName(name);
    box->addItems(choices);
    box->setMinimumContentsLength(characters);
    box->setSizeAdjustPolicy(characters > 0 ? QComboBox::AdjustToMinimumContentsLengthWithIcon
                                            : QComboBox::AdjustToContents);
    return box;
}

QVBoxLayout* page_layout(QWidget* page) {
    auto* layout = new QVBoxLayout(page);
    layout->setContentsMargins(10, 6, 10, 8);
    layout->setSpacing(panel_gap - 2);
    return layout;
}

QWidget* row_of(const std::vector<QWidget*>& widgets) {
    auto* row = new QWidget;
    auto* layout = new QHBoxLayout(row);
    layout->setContentsMargins({});
    for (QWidget* widget : widgets) widget == nullptr ? layout->addStretch(1) : layout->addWidget(widget);
    return row;
}

QWidget* scrolling(QWidget* content) {
    auto* area = new QScrollArea;
    area->setFrameShape(QFrame::NoFrame);
    area->setFocusPolicy(Qt::NoFocus);
    area->setWidgetResizable(true);
    area->setWidget(content);
    content->setAutoFillBackground(false);
    area->viewport()->setAutoFillBackground(false);
    return area;
}

QWidget* split(const QString& name, Qt::Orientation orientation,
               const std::vector<std::pair<QWidget*, int>>& parts) {
    auto* splitter = new QSplitter(orientation);
    splitter->setHandleWidth(panel_gap - 2);
    splitter->setChildrenCollapsible(false);
    QList<int> sizes;
    for (const auto& [widget, share] : parts) {
        splitter->addWidget(widget);
        sizes.append(share * 100);
    }
    splitter->setSizes(sizes);
    splitter->setProperty("usual", splitter->saveState());
    const QString key = "layout/splitters/" + name;
    splitter->restoreState(recall(key).toByteArray());
    QObject::connect(splitter, &QSplitter::splitterMoved, splitter,
                     [=] { remember(key, splitter->saveState()); });
    return splitter;
}

void reset_splitters(const QWidget& window) {
    for (QSplitter* splitter : window.findChildren<QSplitter*>())
        splitter->restoreState(splitter->property("usual").toByteArray());
}

}  // namespace isoprobe
