// Text that is built from plain pieces, so nothing in it is ever parsed as markup: each painter escapes it.
#pragma once

#include <variant>

#include "engine/report/document/text_layout.h"
#include "engine/report/document/tone.h"
#include "engine/suite/suite.h"

namespace isoprobe {

struct TextStyle {
    Tone colour = tone::ink;
    bool bold = false;
    Tone background;
    bool monospace = false;
    std::string link;  ///< "kind:number", for the view to act on; it never opens anything
    std::string tip;
    bool struck = false;
    bool underlined = false;

    bool operator==(const TextStyle&) const = default;
};

/// A block of depth 1 belongs to the last block of depth 0, and so on.
struct Paragraph {
    std::vector<std::pair<std::string, TextStyle>> spans;
    int gap = 1;  ///< above it, in pixels at the usual size of type
    int depth = 0;
    bool is_list_item = false;

    std::string text() const;
    bool operator==(const Paragraph&) const = default;
};

struct TableBlock {
    Table rows;
    std::size_t left_columns = 1;  ///< the rest hold numbers, and are aligned to the right
    int depth = 0;
    bool has_header = true;

    bool operator==(const TableBlock&) const = default;
};

/// A paragraph with a bold opening.
struct Note {
    std::string lead;
    std::string text;
    Tone lead_colour = tone::ink;
    bool starts_group = false;
    std::string link;  ///< of the lead
};

struct StyledText {
    StyledText() = default;
    explicit StyledText(const std::vector<Note>& notes);

    /// Starts a paragraph.
    StyledText& paragraph(int gap = 1);
    StyledText& write(std::string_view text, const TextStyle& style = {});
    StyledText& note(const Note& note);
    /// The route's name after a dot of its colour.
    StyledText& route(const Suite& suite, int route, const TextStyle& style);

    /// Each of these adds a whole block, unless it is empty. A remark is muted.
    StyledText& remark(const std::string& text);
    void add_paragraph(const std::string& text, int depth = 0);
    void add_item(const std::string& text, int depth = 0);
    void add_table(TableBlock table);

    bool empty() const { return blocks.empty(); }
    bool operator==(const StyledText&) const = default;

    std::vector<std::variant<Paragraph, TableBlock>> blocks;
};

}  // namespace isoprobe
