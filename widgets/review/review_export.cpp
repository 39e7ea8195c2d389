#include "widgets/review/review_export.h"

#include <QAbstractTextDocumentLayout>
#include <QBuffer>
#include <QPainter>
#include <QPdfWriter>
#include <QTextBlock>
#include <QTextCursor>
#include <QTextDocument>

#include "engine/base/error.h"
#include "engine/base/export_file.h"
#include "widgets/charts/chart.h"
#include "widgets/models/text_painter.h"
#include "widgets/parts/image_export.h"

namespace isoprobe {
namespace {

constexpr const char* html_head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.45 sans-serif; color: #1c2430; background: #fff; max-width: 820px; margin: 2em auto; padding: 0 1em }
section { border-top: 1px solid #dce1e8; margin-top: 2em; break-inside: avoid }
h2, figcaption { color: #566171; font-size: 1em; font-weight: normal } h3 { margin: 0 0 .8em }
p { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere } figure { margin: 1.2em 0 0 } svg { max-width: 100%; height: auto }
</style>
)";

QString review_html(const Review& review) {
    QString html = html_head + ("<title>" + one_line(review.title, 600).toHtmlEscaped()) +
                   "</title></head><body>\n<h1>" + one_line(review.title, 600).toHtmlEscaped() + "</h1>\n";
    for (const ReportSection& slide : review.slides) {
        html += "<section><h2>" + one_line(slide.title, 600).toHtmlEscaped() +
                "</h2>\n<h3 style=\"color:" + Colour(slide.tone).shown().name() + "\">" +
                one_line(slide.headline, 600).toHtmlEscaped() + "</h3>\n" + html_of(slide.body);
        if (slide.chart.index() != 0)
            html += "<figure><figcaption>" + chart_caption(slide.chart).toHtmlEscaped() + "</figcaption>\n" +
                    chart_svg(slide.chart, 800) + "</figure>\n";
        html += "</section>\n";
    }
    return html + "</body></html>\n";
}

/// Flows down A4 pages. A slide starts on a new page if it would fit there, and not here.
class PdfPages {
public:
    PdfPages(QIODevice& file, const QString& title) : writer_(&file), title_(title) {
        writer_.setPageSize(QPageSize::A4);
        writer_.setPageMargins({18, 16, 18, 12}, QPageLayout::Millimeter);
        writer_.setResolution(96);
        writer_.setTitle(title);
        writer_.setCreator("isoprobe " ISOPROBE_VERSION);
        painter_.begin(&writer_);
        painter_.setRenderHint(QPainter::Antialiasing);
        write_footer();
        write(*laid_out(StyledText().write(title.toStdString(), {.bold = true}), 1.7));
    }

    void add(const ReportSection& slide) {
        const auto title = laid_out(StyledText().write(slide.title, {tone::muted}), 1);
        const auto headline = laid_out(StyledText().write(slide.headline, {slide.tone, true}), 1.2);
        const auto body = laid_out(slide.body, 1);
        const auto caption = laid_out(StyledText().write(caption_of(slide.chart), {tone::muted}), 0.9);
        const int chart = std::min(chart_height(slide.chart, width(), font_), height() - 60);
        const double heading = title->size().height() + headline->size().height() + 40;
        const double whole = heading + body->size().height() + (chart > 0 ? chart + 40 : 0);
        make_room(whole <= height() - 80 ? whole : heading + 60);
        top_ += 14;
        painter_.setPen(theme::rule);
        painter_.drawLine(QLineF(0, top_, width(), top_));
        top_ += 8;
        for (const QTextDocument* part : {title.get(), headline.get(), body.get()}) write(*part);
        if (chart == 0) return;
        make_room(chart + caption->size().height() + 10);
        top_ += 4;
        write(*caption);
        paint_chart(painter_, {0, static_cast<int>(top_), width(), chart}, slide.chart, font_);
        top_ += chart;
    }

private:
    int width() const { return writer_.width(); }
    int height() const { return writer_.height() - 28; }

    std::unique_ptr<QTextDocument> laid_out(const StyledText& text, double scale) const {
        auto document = std::make_unique<QTextDocument>();
        document->setDefaultFont(scaled(font_, scale));
        document->setDocumentMargin(0);
        document->setUseDesignMetrics(true);
        document->setTextWidth(width());
        QTextCursor cursor(document.get());
        insert_text(cursor, text, false);
        return document;
    }

    /// Line by line, so that no page break cuts one.
    void write(const QTextDocument& document) {
        double last_bottom = 0;
        for (QTextBlock block = document.begin(); block.isValid(); block = block.next()) {
            const double block_top = document.documentLayout()->blockBoundingRect(block).top();
            for (int index = 0; index < block.layout()->lineCount(); ++index) {
                const QTextLine line = block.layout()->lineAt(index);
                top_ +=
                    block_top + line.y() - std::exchange(last_bottom, block_top + line.y() + line.height());
                make_room(line.height());
                line.draw(&painter_, {0, top_ - line.y()});
                top_ += line.height();
            }
        }
        top_ += 5;
    }

    void make_room(double needed) {
        if (top_ + needed <= height()) return;
        writer_.newPage();
        top_ = 0;
        write_footer();
    }

    void write_footer() {
        painter_.setFont(scaled(font_, 0.8));
        painter_.setPen(theme::muted);
        painter_.drawText(QRect(0, 0, width(), writer_.height()), Qt::AlignRight | Qt::AlignBottom,
                          title_ + "  ·  " + QString::number(++page_));
    }

    QPdfWriter writer_;
    QPainter painter_;
    QString title_;
    QFont font_ = export_font(12);
    double top_ = 0;
    int page_ = 0;
};

QByteArray review_pdf(const Review& review) {
    QBuffer file;
    file.open(QIODevice::WriteOnly);
    {
        PdfPages pages(file, one_line(review.title));
        for (const ReportSection& slide : review.slides) pages.add(slide);
    }
    return file.data();
}

}  // namespace

void export_review(const Review& review, const QString& path) {
    const theme::OnPaper on_paper;
    const QString ending = ending_of(path);
    if (ending != "pdf" && ending != "html" && ending != "htm")
        throw InputError({path.toStdString()}, "a review is exported as PDF or HTML",
                         "End the name in .pdf or .html");
    write_export(path.toStdString(),
                 (ending == "pdf" ? review_pdf(review) : review_html(review).toUtf8()).toStdString());
}

}  // namespace isoprobe
