#include "widgets/export.h"

#include <QBuffer>
#include <QCoreApplication>
#include <QImage>
#include <QWidget>

#include "engine/base/error.h"
#include "engine/base/files.h"

namespace isoprobe {

void export_png(QWidget& widget, const QString& path) {
    if (!path.endsWith(".png", Qt::CaseInsensitive))
        throw InputError({path.toStdString()}, "only PNG can be exported", "End the name in .png");
    if (!widget.isVisible()) {
        // Charts lay themselves out only once shown, over several rounds of events.
        widget.setAttribute(Qt::WA_DontShowOnScreen);
        widget.show();
        for (int round = 0; round < 4; ++round) QCoreApplication::processEvents();
    }
    constexpr int scale = 2;
    QImage image(widget.size() * scale, QImage::Format_RGB32);
    image.setDevicePixelRatio(scale);
    widget.render(&image);
    QBuffer png;
    image.save(&png, "PNG");
    write_file(path.toStdString(), png.data().toStdString());
}

}  // namespace isoprobe
