#include "engine/report/formats/text_report.h"

#include "engine/report/document/run_document.h"

namespace isoprobe {
namespace {

int indent_at(int depth) {
    return 4 + 2 * depth;
}

std::string text_of(const Paragraph& block) {
    return paragraph(block.text(), indent_at(block.depth), block.is_list_item ? 2 : 0);
}
std::string text_of(const TableBlock& block) {
    return format_table(block.rows, indent_at(block.depth), block.left_columns);
}

std::string text_of(const Chapter& chapter) {
    std::string text = "\n" + paragraph(chapter.name + ": " + chapter.size, 0);
    text += paragraph((chapter.verdict.empty() ? "" : chapter.verdict + ". ") + chapter.summary, 2);
    for (const std::string& reason : chapter.reasons) text += paragraph("- " + reason, 2, 2);
    for (const ReportSection& section : chapter.sections) {
        text += "\n" + paragraph(section.title, 2);
        for (const auto& block : section.body.blocks)
            text += std::visit([](const auto& each) { return text_of(each); }, block);
    }
    return text;
}

}  // namespace

std::string text_report(const Analysis& analysis) {
    const Document document = run_document(analysis, Detail::Full);
    std::string text = paragraph(document.title + ", " + document.time, 0);
    if (!document.description.empty()) text += paragraph(document.description, 0);
    for (const Chapter& chapter : document.chapters) text += text_of(chapter);
    text += "\n";
    for (const std::string& note : document.notes) text += paragraph(note, 0);
    return document.verdict.empty() ? text : text + document.verdict + ".\n";
}

}  // namespace isoprobe
