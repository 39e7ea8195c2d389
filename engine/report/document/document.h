// What a report says, apart from how it is laid out. All its text is plain: each format escapes it.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "engine/report/document/text_layout.h"

namespace isoprobe {

/// A block of depth 1 belongs to the last block of depth 0, and so on.
struct Paragraph {
    std::string text;
    int depth = 0;
};

struct ListItem {
    std::string text;
    int depth = 0;
};

struct TableBlock {
    Table rows;
    std::size_t left_columns = 1;  ///< the rest hold numbers, and are aligned to the right
    int depth = 0;
    bool has_header = true;
};

using DocumentBlock = std::variant<Paragraph, ListItem, TableBlock>;

struct ReportSection {
    enum class Detail { Summary, Full };

    std::string title;
    Detail detail = Detail::Summary;  ///< a CI summary leaves out the full sections
    std::vector<DocumentBlock> blocks;

    /// Each of these ignores an empty block.
    void add_paragraph(std::string text, int depth = 0) {
        if (!text.empty()) blocks.emplace_back(Paragraph{std::move(text), depth});
    }
    void add_item(std::string text, int depth = 0) {
        if (!text.empty()) blocks.emplace_back(ListItem{std::move(text), depth});
    }
    void add_table(TableBlock table) {
        if (!table.rows.empty()) blocks.emplace_back(std::move(table));
    }
};

/// The part of a report that is about one eval.
struct Chapter {
    std::string name;
    std::string size;     ///< "28 cases × 8 rollouts, level bytes"
    std::string verdict;  ///< empty for a diagnosis, which has no gate
    std::string summary;
    std::vector<std::string> reasons;
    std::vector<ReportSection> sections;
};

struct Document {
    std::string title;
    std::string time;
    std::string description;
    std::string verdict;  ///< empty for a diagnosis
    std::vector<std::string> notes;
    std::vector<Chapter> chapters;
};

}  // namespace isoprobe
