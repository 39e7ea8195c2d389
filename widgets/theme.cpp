#include "widgets/theme.h"

#include <QApplication>
#include <QFont>
#include <QPalette>
#include <array>

namespace isoprobe {

QColor theme::route_colour(int route) {
    // After Okabe and Ito, whose colours stay apart for colour-blind readers.
    constexpr std::array<QRgb, 8> colours{0x0072b2, 0x56b4e9, 0xe69f00, 0x009e73,
                                          0xcc79a7, 0xd55e00, 0x7a6fbe, 0x6b7280};
    return colours[route % colours.size()];
}

QColor theme::variant_colour(std::size_t variant) {
    constexpr std::array<QRgb, 5> colours{0xffd89c, 0xd3c6f5, 0xf7c1c1, 0xb5e3d8, 0xe9e3a3};
    return variant == 0 ? QRgb{0xe6eaef} : colours[(variant - 1) % colours.size()];
}

QColor theme::verdict_colour(Verdict verdict) {
    return std::array{muted, good, doubt, bad}.at(static_cast<std::size_t>(verdict));
}

void theme::apply() {
    QApplication::setStyle("Fusion");
    QPalette palette(paper, backdrop);
    palette.setColor(QPalette::Base, paper);
    for (const auto role :
         {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::HighlightedText}) {
        palette.setColor(role, ink);
        palette.setColor(QPalette::Disabled, role, muted.lighter(150));
    }
    palette.setColor(QPalette::Highlight, selection);
    QApplication::setPalette(palette);
    qApp->setStyleSheet(QString(R"(
        QFrame#panel { background: %1; border: 1px solid %2; border-radius: 8px; }
        QFrame#panel QAbstractScrollArea { border: none; background: %1; }
        QFrame#guard { background: %1; border-top: 1px solid %2; }
        QLabel#title { font-weight: bold; }
        QLabel#caption { color: %3; }
        QToolBar { background: %1; border: none; border-bottom: 1px solid %2; padding: 3px 8px; spacing: 6px; }
        QToolButton { padding: 3px 8px; }
        QToolBar QTabBar::tab { font-weight: bold; }
        QTabBar::tab { padding: 5px 14px; border: none; border-bottom: 2px solid transparent; color: %3; }
        QTabBar::tab:selected { border-bottom-color: %4; color: %5; }
        QHeaderView::section { background: %1; color: %3; border: none; border-bottom: 1px solid %2; padding: 4px; }
        QProgressBar { border: none; border-radius: 4px; background: %2; max-height: 8px; }
        QProgressBar::chunk { border-radius: 4px; background: %4; }
        QScrollBar { background: transparent; }
        QScrollBar:vertical { width: 10px; margin-left: 4px; }
        QScrollBar:horizontal { height: 10px; margin-top: 4px; }
        QScrollBar::handle { background: %6; border-radius: 3px; min-width: 6px; min-height: 6px; }
        QScrollBar::handle:vertical { min-height: 24px; }
        QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
        QScrollBar::add-page, QScrollBar::sub-page { background: transparent; }
        QSplitter::handle { background: transparent; }
    )")
                            .arg(paper.name(), rule.name(), muted.name(), accent.name(), ink.name(),
                                 rule.darker(118).name()));
}

QString plain_tooltip(const QString& text) {
    return "<p style='white-space:pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

}  // namespace isoprobe
