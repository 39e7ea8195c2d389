// Charts and pages as images. Each function throws InputError.
#pragma once

#include "engine/report/document/chart_data.h"

class QWidget;

namespace isoprobe {

/// In lower case, without the dot.
QString ending_of(const QString& path);

/// Of the size at which exports are laid out, whatever the screen.
QFont export_font(int pixels);

/// An <svg> element.
QString chart_svg(const ChartData& chart, int width);
/// With its title, caption and axis titles, in the light theme, as SVG or PNG by the path's ending.
void export_chart(const QString& title, const ChartData& chart, const QString& path);
/// As it is on screen, as SVG or PNG.
void export_page(QWidget& page, const QString& path);

}  // namespace isoprobe
