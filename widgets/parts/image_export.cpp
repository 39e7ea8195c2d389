#include "widgets/parts/image_export.h"

#include <QApplication>
#include <QBuffer>
#include <QFileInfo>
#include <QPainter>
#include <QRegularExpression>
#include <QSvgGenerator>
#include <QWidget>
#include <functional>

#include "engine/base/error.h"
#include "engine/base/export_file.h"
#include "widgets/charts/chart.h"

namespace isoprobe {
namespace {

using Drawing = std::function<void(QPainter&)>;

QString svg_element(QSize size, const QString& body) {
    return QString(R"(<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" )"
                   R"(width="%1" height="%2" viewBox="0 0 %1 %2">)")
               .arg(size.width())
               .arg(size.height()) +
           body + "</svg>\n";
}

/// What is drawn, without the element around it.
QString svg_body(QSize size, const Drawing& draw) {
    QBuffer buffer;
    QSvgGenerator svg;
    svg.setOutputDevice(&buffer);
    svg.setSize(size);
    svg.setResolution(QWidget().logicalDpiY());
    {
        QPainter painter(&svg);
        draw(painter);
    }
    static const QRegularExpression illegal_in_xml(R"([\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}])");
    const QString whole =
        QString::fromUtf8(buffer.data()).replace(illegal_in_xml, QChar(QChar::ReplacementCharacter));
    const qsizetype start = whole.indexOf("<defs>");
    return whole.mid(start, whole.lastIndexOf("</svg>") - start);
}

/// Qt 6.4 writes no clipping to SVG, so each widget is drawn alone and clipped to what is seen of it.
void add_widget_svg(QWidget& widget, const QWidget& page, QString& body) {
    const QRect seen = widget.visibleRegion().boundingRect();
    if (!widget.isVisible() || (&widget != &page && widget.isWindow())) return;
    if (!seen.isEmpty()) {
        const QPoint corner = widget.mapTo(&page, seen.topLeft());
        const auto flags = &widget == &page ? QWidget::DrawWindowBackground : QWidget::RenderFlags();
        body += QString(R"(<svg x="%1" y="%2" width="%3" height="%4" viewBox="%5 %6 %3 %4">)")
                    .arg(corner.x())
                    .arg(corner.y())
                    .arg(seen.width())
                    .arg(seen.height())
                    .arg(seen.x())
                    .arg(seen.y());
        body += svg_body(widget.size(), [&](QPainter& painter) { widget.render(&painter, {}, {}, flags); }) +
                "</svg>\n";
    }
    for (QWidget* child : widget.findChildren<QWidget*>(Qt::FindDirectChildrenOnly))
        add_widget_svg(*child, page, body);
}

void write_image(const QString& path, QSize size, const Drawing& draw,
                 const std::function<QString()>& as_svg) {
    if (ending_of(path) == "svg")
        return write_export(path.toStdString(), svg_element(size, as_svg()).toStdString());
    if (ending_of(path) != "png")
        throw InputError({path.toStdString()}, "an image is exported as SVG or PNG",
                         "End the name in .svg or .png");
    constexpr int scale = 2;
    QImage image(size * scale, QImage::Format_RGB32);
    image.setDevicePixelRatio(scale);
    {
        QPainter painter(&image);
        draw(painter);
    }
    QBuffer png;
    image.save(&png, "PNG");
    write_export(path.toStdString(), png.data().toStdString());
}

}  // namespace

QString ending_of(const QString& path) {
    return QFileInfo(path).suffix().toLower();
}

QFont export_font(int pixels) {
    QFont font(QFontInfo(QApplication::font()).family());
    font.setPixelSize(pixels);
    font.setHintingPreference(QFont::PreferNoHinting);
    return font;
}

QString chart_svg(const ChartData& chart, int width) {
    const QFont font = export_font(14);
    const QSize size(width, chart_height(chart, width, font));
    return svg_element(size, svg_body(size, [&](QPainter& painter) {
                           painter.setRenderHint(QPainter::Antialiasing);
                           paint_chart(painter, QRect({}, size), chart, font);
                       }));
}

void export_chart(const QString& title, const ChartData& chart, const QString& path) {
    const theme::OnPaper on_paper;
    const QFont font = export_font(17);
    const QRect place(24, 84, 912, chart_height(chart, 912, font));
    const QSize size(960, place.bottom() + 16);
    const Drawing draw = [&](QPainter& painter) {
        painter.setRenderHint(QPainter::Antialiasing);
        painter.fillRect(QRect({}, size), theme::paper.shown());
        for (const auto& [text, face, colour, line] :
             {std::tuple{title, scaled(font, 1.3, true), theme::ink, 40},
              {chart_caption(chart), scaled(font, 0.9), theme::muted, 68}}) {
            painter.setFont(face);
            painter.setPen(colour);
            painter.drawText(place.left(), line,
                             QFontMetrics(face).elidedText(text, Qt::ElideRight, place.width()));
        }
        paint_chart(painter, place, chart, font);
    };
    write_image(path, size, draw, [&] { return svg_body(size, draw); });
}

void export_page(QWidget& page, const QString& path) {
    write_image(
        path, page.size(), [&](QPainter& painter) { page.render(&painter); },
        [&] {
            QString body;
            add_widget_svg(page, page, body);
            return body;
        });
}

}  // namespace isoprobe
