#include "widgets/models/theme.h"

#include <QApplication>
#include <QPainter>
#include <QPalette>
#include <array>
#include <cmath>

namespace isoprobe {
namespace {

bool dark_theme = false;

QPalette theme_palette() {
    QPalette palette(dark_theme ? QColor(0x2c333d) : theme::paper.shown(), theme::backdrop);
    for (const auto role : {QPalette::Base, QPalette::ToolTipBase}) palette.setColor(role, theme::paper);
    for (const auto role :
         {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, theme::ink);
        palette.setColor(QPalette::Disabled, role, dark_theme ? QColor(0x69727f) : QColor(0x9aa3af));
    }
    palette.setColor(QPalette::PlaceholderText, dark_theme ? QColor(0x7f8997) : QColor(0x7d8794));
    palette.setColor(QPalette::Highlight, theme::accent);
    palette.setColor(QPalette::HighlightedText, theme::paper);
    return palette;
}

constexpr const char* style_sheet = R"(
    QFrame#panel { background: $paper; border: 1px solid $rule; border-radius: 8px; }
    QFrame#panel[focused="true"] { border-color: $accent; }
    QFrame#panel QAbstractScrollArea { border: none; background: $paper; }
    QFrame#panel QPlainTextEdit#field, QFrame#panel QListWidget#field, QLineEdit {
        border: 1px solid $edge; border-radius: 3px; padding: 2px; background: $paper; }
    QFrame#panel QPlainTextEdit#field:focus, QFrame#panel QListWidget#field:focus, QLineEdit:focus {
        border-color: $accent; }
    QLineEdit:disabled { border-color: $rule; background: $backdrop; }
    QCheckBox::indicator:unchecked, QListView::indicator:unchecked {
        border: 1px solid $edge; border-radius: 2px; background: $paper; }
    QAbstractItemView { selection-background-color: $selection; selection-color: $ink; }
    QTableView { gridline-color: $paper; }
    QFrame#guard { background: $paper; border-top: 1px solid $rule; }
    QFrame#chip { background: $selection; border-radius: 4px; }
    QLabel#title { font-weight: bold; }
    QLabel#caption { color: $muted; }
    QMenuBar { background: $paper; }
    QMenuBar::item:selected { background: $selection; }
    QToolBar { background: $paper; border: none; border-bottom: 1px solid $rule; padding: 0 8px; spacing: 4px; }
    QToolButton { padding: 3px 7px; border: 1px solid transparent; border-radius: 4px; }
    QToolButton:hover { border-color: $edge; }
    QToolButton:focus { border-color: $accent; }
    QToolButton:checked, QToolButton:pressed { background: $selection; border-color: $accent; }
    QToolButton::menu-indicator { image: none; }
    QPushButton#main { background: $accent; color: $paper; border: 2px solid $accent; border-radius: 4px;
                       padding: 3px 14px; font-weight: bold; }
    QPushButton#main:focus { border-color: $ink; }
    QPushButton#main:disabled { background: $rule; border-color: $rule; color: $muted; }
    QTabBar::tab { padding: 5px 10px; border: none; border-bottom: 2px solid transparent; color: $muted; }
    QTabBar::tab:selected { border-bottom-color: $accent; color: $ink; }
    QTabBar::tab:selected:focus { background: $selection; }
    QTabBar::tab:disabled { color: $edge; }
    QHeaderView, QTableCornerButton::section { background: $paper; border: none; }
    QHeaderView::section { background: $paper; color: $muted; border: none; border-bottom: 1px solid $rule; padding: 4px; }
    QProgressBar { border: none; border-radius: 3px; background: $rule; max-height: 6px; }
    QProgressBar::chunk { border-radius: 3px; background: $accent; }
    QScrollBar { background: transparent; }
    QScrollBar:vertical { width: 11px; margin-left: 4px; }
    QScrollBar:horizontal { height: 11px; margin-top: 4px; }
    QScrollBar::handle { background: $edge; border-radius: 3px; min-width: 6px; min-height: 6px; }
    QScrollBar::handle:vertical { min-height: 24px; }
    QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
    QScrollBar::add-page, QScrollBar::sub-page { background: transparent; }
    QSplitter::handle { background: transparent; }
    QToolTip { background: $paper; color: $ink; border: 1px solid $edge; padding: 3px; }
)";

/// Most gaps are small, so the colour deepens fastest there.
Colour gap_colour(int percent) {
    const double depth = std::sqrt(std::clamp(percent, 0, 100) / 100.0);
    const auto between = [depth](QRgb from, QRgb to) {
        const auto mix = [&](int (*channel)(QRgb)) {
            return qRound(std::lerp(channel(from), channel(to), depth));
        };
        return qRgb(mix(qRed), mix(qGreen), mix(qBlue));
    };
    return {between(0xfff1b8, 0xff8f80), between(0x4d4420, 0x9c2b22)};
}

}  // namespace

Colour::Colour(Tone tone) {
    using namespace theme;
    *this = std::array{Colour(),
                       ink,
                       muted,
                       accent,
                       good,
                       doubt,
                       bad,
                       mark,
                       removed,
                       added,
                       route_colour(tone.index),
                       variant_colour(tone.index),
                       cause_colour(tone.index),
                       gap_colour(tone.index)}
                .at(static_cast<std::size_t>(tone.kind));
}

QColor Colour::shown() const {
    return dark_theme ? dark : light;
}

QFont scaled(QFont font, double factor, bool bold) {
    if (font.pixelSize() > 0) {
        font.setPixelSize(qRound(font.pixelSize() * factor));
    } else {
        font.setPointSizeF(font.pointSizeF() * factor);
    }
    if (bold) font.setBold(true);
    return font;
}

Colour theme::route_colour(int route) {
    // Okabe and Ito's colours, then Tol's muted ones; both sets stay apart for colour-blind readers.
    // Each is made as dark or as light as its background needs.
    constexpr std::array<Colour, 20> colours{
        {{0x0072b2, 0x3d94dc}, {0xc48400, 0xe69f00}, {0x009e73, 0x22b88c}, {0xc46b9c, 0xdb8fb9},
         {0x3a9bd1, 0x9ad4f5}, {0xd55e00, 0xf07a28}, {0x7a6fbe, 0xa097de}, {0x6b7280, 0x9aa1ad},
         {0x332288, 0x7f74e8}, {0x359586, 0x5cc4b3}, {0x8c8c2b, 0xb5b547}, {0x882255, 0xd0609a},
         {0xa38f33, 0xddcc77}, {0x117733, 0x48a966}, {0xaa4499, 0xcb76bd}, {0xcc6677, 0xe58a99},
         {0x4b7f99, 0x88b7cf}, {0x8c564b, 0xc08d80}, {0x225555, 0x5f9d9d}, {0x664400, 0xb08a45}}};
    return colours[route % colours.size()];
}

QPixmap theme::route_dot(int route) {
    QPixmap dot(16, 16);
    dot.fill(Qt::transparent);
    QPainter painter(&dot);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(route_colour(route).shown());
    painter.drawEllipse(3, 3, 10, 10);
    return dot;
}

Colour theme::cause_colour(int kind) {
    constexpr std::array<Colour, 5> colours{{{0x6b4ba1, 0xb79cf0},
                                             {0xa8326e, 0xf08cbf},
                                             {0x1c6f8c, 0x6cc4e0},
                                             {0x9a4a12, 0xeba56e},
                                             {0x3f4fa8, 0x9fadf5}}};
    return colours[(kind + kind / colours.size()) % colours.size()];
}

Colour theme::variant_colour(std::size_t variant) {
    constexpr std::array<Colour, 5> colours{{{0xffd89c, 0x6a4a15},
                                             {0xd3c6f5, 0x4b3d7c},
                                             {0xf7c1c1, 0x683438},
                                             {0xb5e3d8, 0x1f554a},
                                             {0xe9e3a3, 0x524e1c}}};
    return variant == 0 ? Colour{0xe6eaef, 0x353d49} : colours[(variant - 1) % colours.size()];
}

void theme::apply(Mode mode) {
    // Qt 6.4 cannot ask for the colour scheme, so the palette that the desktop gave first stands for it.
    static const bool desktop_is_dark = QApplication::palette().window().color().lightness() < 128;
    dark_theme = mode == Mode::System ? desktop_is_dark : mode == Mode::Dark;
    QApplication::setAttribute(Qt::AA_UseStyleSheetPropagationInWidgetStyles);
    if (qApp->styleSheet().isEmpty()) QApplication::setStyle("Fusion");
    QApplication::setPalette(theme_palette());
    QString sheet = style_sheet;
    for (const auto& [name, colour] : {std::pair{"$paper", paper},
                                       {"$rule", rule},
                                       {"$backdrop", backdrop},
                                       {"$muted", muted},
                                       {"$accent", accent},
                                       {"$ink", ink},
                                       {"$selection", selection},
                                       {"$edge", {0xb4bcc8, 0x566171}}})
        sheet.replace(name, colour.shown().name());
    qApp->setStyleSheet(sheet);
}

theme::OnPaper::OnPaper() : was_dark_(std::exchange(dark_theme, false)) {}

theme::OnPaper::~OnPaper() {
    dark_theme = was_dark_;
}

}  // namespace isoprobe
