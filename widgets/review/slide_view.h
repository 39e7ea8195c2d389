#pragma once

#include <QWidget>

#include "engine/report/document/slides.h"

class QLabel;

namespace isoprobe {

class Chart;
class Panel;
class PlainDocument;

/// One slide: its finding, and under that its text beside its chart.
class SlideView : public QWidget {
public:
    /// Its type grows with it, up to `largest` times the usual size, but never so far that text is cut off.
    explicit SlideView(double largest);

    void show_slide(const ReportSection& slide);
    PlainDocument& text() const { return *text_; }
    /// For a presentation.
    void hide_controls();

private:
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;
    void colour_headline();
    void fit_type();

    double largest_;
    ReportSection slide_;
    QLabel* headline_;
    PlainDocument* text_;
    Chart* chart_;
    Panel* chart_panel_;
};

}  // namespace isoprobe
