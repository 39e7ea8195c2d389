#include "engine/report/formats/text_report.h"

#include <algorithm>

#include "engine/base/text.h"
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

std::string opening_of(const Chapter& chapter) {
    const Headline& headline = chapter.headline;
    return "\n" + paragraph(chapter.name + ": " + chapter.size, 0) +
           paragraph(trim((chapter.verdict.empty() ? "" : chapter.verdict + ". ") + headline.finding + " " +
                          headline.others),
                     2) +
           (headline.next_step.empty() ? "" : paragraph("Next: " + headline.next_step, 2));
}

std::string full_text_of(const Chapter& chapter) {
    std::string text = opening_of(chapter);
    for (const std::string& reason : chapter.reasons) text += paragraph("- " + reason, 2, 2);
    for (const ReportSection& section : chapter.sections) {
        text += "\n" + paragraph(section.title, 2);
        for (const auto& block : section.body.blocks)
            text += std::visit([](const auto& each) { return text_of(each); }, block);
    }
    return text;
}

std::ptrdiff_t lines_in(const std::string& text) {
    return std::ranges::count(text, '\n');
}

/// It ends with a whole sentence if one ends in its later half, or else with a whole word.
std::string shortened(std::string_view text, std::size_t most_characters) {
    std::string shown = printable(text, most_characters);
    if (character_count(text) <= most_characters) return shown;
    for (const std::string_view end : {". ", " "}) {
        const std::size_t found = shown.rfind(end);
        if (found != std::string::npos && 2 * found >= shown.size())
            return shown.substr(0, found + end.size()) + "…";
    }
    return shown;
}

/// Its reasons and details follow the table while they fit in `room` lines.
std::string short_text_of(const Chapter& chapter, std::ptrdiff_t room) {
    constexpr std::size_t longest_item = 285;
    std::string text = opening_of(chapter) + "\n" + text_of(chapter.routes) + "\n";
    std::vector<std::string> items = chapter.reasons;
    std::ranges::copy(chapter.details, std::back_inserter(items));
    int left_out = 0;
    for (const std::string& item : items) {
        const std::string lines = paragraph("- " + shortened(trim(item), longest_item), 2, 2);
        const bool fits = lines_in(text) + lines_in(lines) < room;
        text += fits ? lines : "";
        left_out += int{!fits};
    }
    return text + paragraph(left_out == 0 ? "`--format full` has the evidence and every metric."
                                          : "`--format full` has the evidence, and " +
                                                counted(left_out, "more remark") + ".",
                            2);
}

std::string closing_of(const Document& document, std::size_t longest_note) {
    std::string text = "\n";
    for (const std::string& note : document.notes) text += paragraph(shortened(note, longest_note), 0);
    return document.verdict.empty() ? text : text + document.verdict + ".\n";
}

}  // namespace

std::string text_report(const Analysis& analysis) {
    constexpr std::ptrdiff_t lines_for_three_routes = 25;
    constexpr std::size_t longest_note = 185;
    const Document document = run_document(analysis, Detail::Short);
    std::string text = paragraph(document.title + ", " + document.time, 0);
    const std::string closing = closing_of(document, longest_note);
    const std::ptrdiff_t more_routes =
        std::max<std::ptrdiff_t>(0, std::ssize(analysis.evals.at(0).routes) - 3);
    const std::ptrdiff_t room = lines_for_three_routes + 2 * more_routes - lines_in(text + closing);
    for (const Chapter& chapter : document.chapters) text += short_text_of(chapter, room);
    return text + closing;
}

std::string full_report(const Analysis& analysis) {
    const Document document = run_document(analysis, Detail::Full);
    std::string text = paragraph(document.title + ", " + document.time, 0);
    if (!document.description.empty()) text += paragraph(document.description, 0);
    for (const Chapter& chapter : document.chapters) text += full_text_of(chapter);
    return text + closing_of(document, std::string::npos);
}

}  // namespace isoprobe
