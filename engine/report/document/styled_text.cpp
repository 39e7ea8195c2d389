#include "engine/report/document/styled_text.h"

#include "engine/base/text.h"

namespace isoprobe {

std::string Paragraph::text() const {
    std::string whole;
    for (const auto& [piece, style] : spans) whole += piece;
    return whole;
}

StyledText::StyledText(const std::vector<Note>& notes) {
    for (const Note& each : notes) note(each);
}

StyledText& StyledText::paragraph(int gap) {
    blocks.emplace_back(Paragraph{{}, gap});
    return *this;
}

StyledText& StyledText::write(std::string_view text, const TextStyle& style) {
    if (empty() || !std::holds_alternative<Paragraph>(blocks.back())) paragraph();
    std::get<Paragraph>(blocks.back()).spans.emplace_back(text, style);
    return *this;
}

StyledText& StyledText::note(const Note& note) {
    return paragraph(note.starts_group ? 12 : 4)
        .write(note.lead, {.colour = note.lead_colour, .bold = true, .link = note.link})
        .write(note.text);
}

StyledText& StyledText::route(const Suite& suite, int route, const TextStyle& style) {
    // A word joiner keeps a name from wrapping at its hyphen.
    return write("●\u00a0", {tone::of_route(route)})
        .write(replace_all(printable(suite.routes[route].name, 60), "-", "-\u2060"), style);
}

StyledText& StyledText::remark(const std::string& text) {
    return text.empty() ? *this : paragraph(8).write(text, {tone::muted});
}

void StyledText::add_paragraph(const std::string& text, int depth) {
    if (!text.empty()) blocks.emplace_back(Paragraph{{{text, {}}}, 8, depth});
}

void StyledText::add_item(const std::string& text, int depth) {
    if (!text.empty()) blocks.emplace_back(Paragraph{{{text, {}}}, 4, depth, true});
}

void StyledText::add_table(TableBlock table) {
    if (!table.rows.empty()) blocks.emplace_back(std::move(table));
}

}  // namespace isoprobe
