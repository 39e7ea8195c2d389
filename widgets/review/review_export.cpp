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
body { font: 17px/1.45 sans-serif; color: #1c2430; background: #fff; max-width: 1120px; margin: 2em auto; padding: 0 1em }
section { border-top: 1px solid #dce1e8; margin-top: 2.5em; break-inside: avoid }
section > div { display: flex; flex-wrap: wrap; gap: 1em 2em } article, figure { flex: 1 1 24em; min-width: 0; margin: 0 }
h2, figcaption { color: #566171; font-size: 1em } figcaption { font-size: .85em } h3 { font-size: 1.5em; line-height: 1.25; margin: 0 0 .6em }
p { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere } svg { max-width: 100%; height: auto }
</style>
)";

QString review_html(const Review& review) {
    QString html = html_head + ("<title>" + one_line(review.title, 600).toHtmlEscaped()) +
                   "</title></head><body>\n<h1>" + one_line(review.title, 600).toHtmlEscaped() + "</h1>\n";
    for (const ReportSection& slide : review.shown_slides()) {
        html += "<section><h2>" + one_line(slide.title, 600).toHtmlEscaped() +
                "</h2>\n<h3 style=\"color:" + Colour(slide.tone).shown().name() + "\">" +
                one_line(slide.headline, 600).toHtmlEscaped() + "</h3>\n" + "<div><article>" +
                html_of(slide.body) + "</article>";
        if (slide.chart.index() != 0)
            html += "<figure><figcaption>" + chart_caption(slide.chart).toHtmlEscaped() + "</figcaption>\n" +
                    chart_svg(slide.chart, 540) + "</figure>\n";
        html += "</div></section>\n";
    }
    return html + "</body></html>\n";
}

/// A 16:9 page for each slide, with its text beside its chart. Text that fits at no size goes on to more
/// pages.
class PdfPages {
public:
    PdfPages(QIODevice& file, QString title) : writer_(&file), title_(std::move(title)) {
        writer_.setPageLayout(QPageLayout(QPageSize(QSizeF(7.5, 13.333), QPageSize::Inch),
                                          QPageLayout::Landscape, {0.6, 0.4, 0.6, 0.25}, QPageLayout::Inch));
        writer_.setResolution(96);
        writer_.setTitle(title_);
        writer_.setCreator("isoprobe " ISOPROBE_VERSION);
        painter_.begin(&writer_);
        painter_.setRenderHint(QPainter::Antialiasing);
    }

    void add(const ReportSection& slide) {
        start_page();
        write(*laid_out(StyledText().write(slide.title, {tone::muted, true}), 1, width()));
        write(*laid_out(StyledText().write(slide.headline, {slide.tone, true}), 1.5, width()));
        top_ += 14;
        const int text_width = slide.chart.index() == 0 ? width() : width() * 46 / 100;
        if (slide.chart.index() != 0) add_chart(slide.chart, text_width + 36);
        double scale = 1.1;
        while (scale > 0.65 && top_ + laid_out(slide.body, scale, text_width)->size().height() > height())
            scale -= 0.05;
        write(*laid_out(slide.body, scale, text_width));
    }

private:
    int width() const { return writer_.width(); }
    int height() const { return writer_.height() - 28; }

    std::unique_ptr<QTextDocument> laid_out(const StyledText& text, double scale, int text_width) const {
        auto document = std::make_unique<QTextDocument>();
        document->setDefaultFont(scaled(font_, scale));
        document->setDocumentMargin(0);
        document->setUseDesignMetrics(true);
        document->setTextWidth(text_width);
        QTextCursor cursor(document.get());
        insert_text(cursor, text, false);
        return document;
    }

    void add_chart(const ChartData& chart, int left) {
        const auto caption =
            laid_out(StyledText().write(caption_of(chart), {tone::muted}), 0.75, width() - left);
        painter_.translate(left, top_);
        caption->drawContents(&painter_);
        painter_.translate(-left, -top_);
        const int top = static_cast<int>(top_ + caption->size().height()) + 4;
        QFont font = scaled(font_, 0.85);
        while (font.pixelSize() > 10 && chart_height(chart, width() - left, font) > (height() - top) * 5 / 4)
            font.setPixelSize(font.pixelSize() - 1);
        paint_chart(painter_,
                    {left, top, width() - left,
                     std::min(height() - top, chart_height(chart, width() - left, font) * 3 / 2)},
                    chart, font);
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
                if (top_ + line.height() > height()) start_page();
                line.draw(&painter_, {0, top_ - line.y()});
                top_ += line.height();
            }
        }
        top_ += 5;
    }

    void start_page() {
        if (page_ > 0) writer_.newPage();
        top_ = 0;
        painter_.setFont(scaled(font_, 0.6));
        painter_.setPen(theme::muted);
        painter_.drawText(QRect(0, 0, width(), writer_.height()), Qt::AlignRight | Qt::AlignBottom,
                          title_ + "  ·  " + QString::number(++page_));
    }

    QPdfWriter writer_;
    QPainter painter_;
    QString title_;
    QFont font_ = export_font(21);
    double top_ = 0;
    int page_ = 0;
};

QByteArray review_pdf(const Review& review) {
    QBuffer file;
    file.open(QIODevice::WriteOnly);
    {
        PdfPages pages(file, one_line(review.title));
        for (const ReportSection& slide : review.shown_slides()) pages.add(slide);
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
