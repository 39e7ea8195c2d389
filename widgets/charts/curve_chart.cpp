#include "widgets/charts/curve_chart.h"

#include <QBoxLayout>

#include <QLineSeries>

#include <fmt/format.h>
#include <QLegendMarker>
#include <set>
#include "widgets/charts/chart_view.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_in_legend = 9;

QPen pen_of(const Curve& curve) {
    constexpr std::array patterns{Qt::SolidLine, Qt::DashLine, Qt::DotLine, Qt::DashDotLine,
                                  Qt::DashDotDotLine};
    return curve.pattern < 0
               ? QPen(Colour(curve.colour).shown(), 3)
               : QPen(Colour(curve.colour).shown(), 2, patterns.at(curve.pattern % patterns.size()));
}

}  // namespace

class CurveChart::View : public ChartView {
public:
    View() {
        chart()->legend()->setAlignment(Qt::AlignRight);
        chart()->legend()->setMarkerShape(QLegend::MarkerShapeFromSeries);
        chart()->legend()->layout()->setContentsMargins(0, 0, 0, 0);
        chart()->addAxis(across_, Qt::AlignBottom);
        chart()->addAxis(up_, Qt::AlignLeft);
    }

    void redraw() override {
        chart()->removeAllSeries();
        chart()->setBackgroundBrush(theme::paper.shown());
        chart()->legend()->setFont(scaled(font(), 0.88));
        chart()->legend()->setLabelColor(theme::ink);
        chart()->legend()->setVisible(data.curves.size() + data.marks.size() > 1 &&
                                      (titled || data.curves.size() <= most_in_legend));
        for (const Curve& curve : data.curves) {
            auto* line = new QLineSeries;
            line->setName(one_line(curve.name).toHtmlEscaped());  // a legend parses its labels as HTML
            for (const Point& point : curve.points) line->append(point.x, point.y);
            chart()->addSeries(line);
            line->setPen(pen_of(curve));
            line->setMarkerSize(3.5);
            line->setPointsVisible(!curve.meanings.empty());
            line->attachAxis(across_);
            line->attachAxis(up_);
        }
        draw_marks();
        set_axis(*across_, data.across, font(), titled);
        set_axis(*up_, data.up, font(), titled);
        for (QAbstractAxis* axis : chart()->axes()) axis->setVisible(!data.curves.empty());
    }

    CurveData data;

private:
    void draw_marks() {
        std::set<std::string> in_legend;
        for (const CurveMark& mark : data.marks) {
            auto* line = new QLineSeries;
            line->setName(to_qt(mark.kind));
            line->append({{mark.at, data.up.range.low}, {mark.at, data.up.range.high}});
            chart()->addSeries(line);
            line->setPen(pen_of({.colour = mark.colour, .pattern = mark.pattern}));
            line->attachAxis(across_);
            line->attachAxis(up_);
            chart()->legend()->markers(line).at(0)->setVisible(in_legend.insert(mark.kind).second);
        }
    }

    QString words_at(QPointF place) const override {
        QStringList marked;
        for (const CurveMark& mark : data.marks) {
            if (std::abs(chart()->mapToPosition({mark.at, data.up.range.low}).x() - place.x()) < 6)
                marked << to_qt(mark.meaning);
        }
        if (!marked.isEmpty()) return marked.join(' ');
        std::string words = data.caption;
        double least = 40;
        for (const Curve& curve : data.curves) {
            for (std::size_t index = 0; index < curve.points.size(); ++index) {
                const QPointF point(curve.points[index].x, curve.points[index].y);
                const double distance = QLineF(place, chart()->mapToPosition(point)).length();
                if (distance >= least) continue;
                least = distance;
                words = index < curve.meanings.size()
                            ? curve.meanings[index]
                            : fmt::format("{}. {}: {:.4g}. {}: {:.3g}.", curve.name, data.across.title,
                                          point.x(), data.up.title, point.y());
            }
        }
        return to_qt(words);
    }

    QCategoryAxis* across_ = new QCategoryAxis;
    QCategoryAxis* up_ = new QCategoryAxis;
};

CurveChart::CurveChart(QWidget* parent) : QWidget(parent), view_(new View) {
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(view_);
    setMinimumSize(120, fontMetrics().height() * 5);
}

void CurveChart::set_curves(CurveData curves) {
    view_->data = std::move(curves);
    view_->redraw();
    setAccessibleDescription(to_qt(view_->data.caption));
}

const CurveData& CurveChart::curves() const {
    return view_->data;
}

void CurveChart::show_axis_title() {
    view_->titled = true;
}

}  // namespace isoprobe
