#include "engine/base/text.h"
#include "engine/report/document/run_document.h"
#include "engine/report/formats/ci_reports.h"

namespace isoprobe {
namespace {

/// One line in which nothing is markup, a link, a mention or an emoji code.
std::string markdown_text(std::string_view text) {
    const std::string line = printable(text, 2000);
    std::string escaped;
    for (std::size_t i = 0; i < line.size(); ++i) {
        const char byte = line[i];
        if (byte == '<' || byte == '>' || byte == '&') {
            escaped += byte == '<' ? "&lt;" : (byte == '>' ? "&gt;" : "&amp;");
            continue;
        }
        if (std::string_view("\\`*_[]|#~$!").find(byte) != std::string_view::npos ||
            (i == 0 && (byte == '-' || byte == '+' || byte == '=')))
            escaped += '\\';
        escaped += byte;
        // Hosts link these even when they are escaped; a word joiner after the mark stops that.
        const bool joins_on = i + 1 < line.size() && line[i + 1] != ' ';
        if (joins_on && (byte == '@' || byte == ':' || byte == '#' || escaped.ends_with("www.")))
            escaped += "&#8288;";
    }
    return escaped;
}

/// A command or setting between backticks stays code, if it is too plain to be anything else.
std::string with_code_spans(const std::string& text) {
    const std::vector<std::string_view> pieces = split(text, '`');
    std::string marked;
    for (std::size_t index = 0; index < pieces.size(); ++index) {
        const bool is_code = index % 2 == 1 && index + 1 < pieces.size() && !pieces[index].empty() &&
                             std::ranges::all_of(pieces[index], [](unsigned char byte) {
                                 return std::isalnum(byte) != 0 ||
                                        std::string_view(" _=:.-").find(char(byte)) != std::string_view::npos;
                             });
        marked += is_code ? "`" + std::string(pieces[index]) + "`" : markdown_text(pieces[index]);
    }
    return marked;
}

std::string markdown_table(const Table& table) {
    std::string text;
    for (const std::vector<std::string>& row : table) {
        for (const std::string& cell : row) text += "| " + markdown_text(cell) + " ";
        text += "|\n";
        if (&row != table.data()) continue;
        for (std::size_t column = 0; column < row.size(); ++column) text += "|---";
        text += "|\n";
    }
    return text;
}

class MarkdownWriter {
public:
    void heading(const std::string& marks, const std::string& title, const std::string& verdict = "") {
        block(marks + " " + markdown_text(verdict.empty() ? title : title + ": " + verdict) + "\n");
    }

    void items(const std::vector<std::string>& lines) {
        for (const std::string& line : lines) text_ += "- " + markdown_text(line) + "\n";
        is_in_list_ = is_in_list_ || !lines.empty();
    }

    void write(const Paragraph& paragraph) {
        if (paragraph.is_list_item || paragraph.depth > 0) return items({paragraph.text()});
        block(markdown_text(trim(paragraph.text())) + "\n");
    }

    void write(const TableBlock& table) {
        if (table.has_header) return block(markdown_table(table.rows));
        for (const std::vector<std::string>& row : table.rows) items({join(row)});
    }

    void headline(const Headline& headline) {
        block("**" + markdown_text(headline.finding) + "**" +
              (headline.others.empty() ? "" : " " + markdown_text(headline.others)) + "\n");
        if (!headline.next_step.empty()) block("Next: " + with_code_spans(headline.next_step) + "\n");
    }

    /// What lies between these is folded away until it is clicked.
    void begin_fold() { block("<details><summary>The evidence and every metric</summary>\n"); }
    void end_fold() { block("</details>\n"); }

    const std::string& text() const { return text_; }

private:
    void block(const std::string& lines) {
        text_ += (is_in_list_ ? "\n" : "") + lines + "\n";
        is_in_list_ = false;
    }

    std::string text_;
    bool is_in_list_ = false;  ///< a list must end with an empty line
};

}  // namespace

std::string markdown_report(const Analysis& analysis) {
    constexpr std::ptrdiff_t most_details = 6;
    const Document document = run_document(analysis, Detail::Summary);
    MarkdownWriter writer;
    writer.heading("##", document.title, document.verdict);
    for (const Chapter& chapter : document.chapters) {
        if (document.chapters.size() > 1) writer.heading("###", chapter.name, chapter.verdict);
        writer.headline(chapter.headline);
        writer.write(chapter.routes);
        writer.items(chapter.reasons);
        writer.items({chapter.details.begin(),
                      chapter.details.begin() + std::min(std::ssize(chapter.details), most_details)});
        writer.begin_fold();
        writer.write(Paragraph{{{chapter.name + ": " + chapter.size + ".", {}}}});
        for (const ReportSection& section : chapter.sections) {
            writer.heading("####", section.title);
            for (const auto& block : section.body.blocks)
                std::visit([&](const auto& each) { writer.write(each); }, block);
        }
        writer.end_fold();
    }
    writer.items(document.notes);
    return writer.text();
}

}  // namespace isoprobe
