#pragma once

#include <QString>

class QWidget;

namespace isoprobe {

/// Writes the widget as a PNG at twice its size, whether or not it is on a screen. Throws InputError.
void export_png(QWidget& widget, const QString& path);

}  // namespace isoprobe
