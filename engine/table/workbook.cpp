#include "engine/table/workbook.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <pugixml.hpp>

#include "engine/base/archive.h"
#include "engine/base/error.h"
#include "engine/base/regex.h"
#include "engine/base/text.h"
#include "engine/base/time.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_sheet_columns = 16'384;
constexpr std::size_t most_sheet_rows = 1'048'576;

/// Some writers put a prefix on every name.
template <class Named>
bool is_named(const Named& named, std::string_view name) {
    const std::string_view whole = named.name();
    return whole.substr(whole.find(':') + 1) == name;
}

std::vector<pugi::xml_node> children_named(pugi::xml_node parent, std::string_view name) {
    std::vector<pugi::xml_node> found;
    for (const pugi::xml_node child : parent) {
        if (is_named(child, name)) found.push_back(child);
    }
    return found;
}

pugi::xml_node child_named(pugi::xml_node parent, std::string_view name) {
    return parent.find_child([&](pugi::xml_node child) { return is_named(child, name); });
}

/// Plain, or in runs of different styles.
std::string text_in(pugi::xml_node string) {
    std::string text = child_named(string, "t").child_value();
    for (const pugi::xml_node run : children_named(string, "r")) text += child_named(run, "t").child_value();
    return replace_all(replace_all(text, "_x000D_", "\r"), "_x005F_", "_");
}

bool shows_a_date(int format, const std::string& code) {
    static const Regex date_letter(R"(^(?:"[^"]*"|\[[^\]]*\]|\\.|[^"\[\\])*?[dDyY])");
    if (code.empty()) return (format >= 14 && format <= 17) || format == 22;
    return date_letter.is_found_in(code);
}

/// From 0, for a reference such as "AB12".
std::size_t column_of_cell(std::string_view reference) {
    std::size_t number = 0;
    for (const char letter : reference.substr(0, 3)) {
        if (letter >= 'A' && letter <= 'Z') number = number * 26 + (letter - 'A' + 1);
    }
    return number - 1;
}

class Workbook {
public:
    explicit Workbook(std::string path) : path_(std::move(path)) {
        const auto is_needed = [](const std::string& name) {
            return name.ends_with(".xml") || name.ends_with(".rels");
        };
        for (const NamedFile& file : read_archive(path_, "", is_needed))
            parts_[file.name.substr(path_.size() + 1)] = file.text;
        for (const pugi::xml_node string : children_named(open("xl/sharedStrings.xml"), "si"))
            strings_.push_back(text_in(string));
        const pugi::xml_node styles = open("xl/styles.xml");
        std::map<int, std::string> codes;
        for (const pugi::xml_node format : child_named(styles, "numFmts"))
            codes[format.attribute("numFmtId").as_int()] = format.attribute("formatCode").value();
        for (const pugi::xml_node style : children_named(child_named(styles, "cellXfs"), "xf")) {
            const int format = style.attribute("numFmtId").as_int();
            date_styles_.push_back(shows_a_date(format, codes[format]));
        }
    }

    SpooledText as_csv() {
        const std::vector<pugi::xml_node> rows =
            children_named(child_named(open(first_sheet()), "sheetData"), "row");
        std::size_t width = 0, line = 1;
        for (const pugi::xml_node row : rows) width = std::max(width, cells_of(row).size());
        Spool csv(path_);
        for (const pugi::xml_node row : rows) {
            // Empty rows keep their lines, so that a message names the sheet's own row.
            for (; line < std::min<std::size_t>(row.attribute("r").as_uint(), most_sheet_rows); ++line)
                csv.append("\n");
            std::vector<std::string> cells = cells_of(row);
            cells.resize(width);
            for (std::string& cell : cells) cell = '"' + replace_all(cell, "\"", "\"\"") + '"';
            csv.append(join(cells, ",") + "\n");
            ++line;
        }
        return std::move(csv).finish();
    }

private:
    [[noreturn]] void refuse(const std::string& problem) const {
        throw InputError({path_}, problem, "Save it again as .xlsx, with no password, or as CSV");
    }

    /// The root of that part, until the next is opened. Empty if there is no such part.
    pugi::xml_node open(const std::string& name) {
        constexpr std::size_t most_part_bytes = 256U << 20U;
        const std::string_view text = parts_[name].view();
        if (text.empty()) return {};
        if (text.size() > most_part_bytes)
            throw InputError({path_}, "a sheet is over 256 MiB", "Save it as CSV");
        if (!document_.load_buffer(text.data(), text.size(),
                                   pugi::parse_default | pugi::parse_ws_pcdata_single, pugi::encoding_utf8))
            refuse("the workbook is damaged");
        return document_.document_element();
    }

    std::string first_sheet() {
        const pugi::xml_node book = open("xl/workbook.xml");
        counts_from_1904_ = child_named(book, "workbookPr").attribute("date1904").as_bool();
        const pugi::xml_node sheet = child_named(book, "sheets").find_child([](pugi::xml_node each) {
            return is_named(each, "sheet") &&
                   std::string_view(each.attribute("state").as_string("visible")) == "visible";
        });
        if (sheet.empty()) refuse("this is no workbook");
        const std::string id =
            sheet.find_attribute([](pugi::xml_attribute each) { return is_named(each, "id"); }).value();
        const std::filesystem::path target = open("xl/_rels/workbook.xml.rels")
                                                 .find_child_by_attribute("Id", id.c_str())
                                                 .attribute("Target")
                                                 .value();
        return ("/xl" / target).lexically_normal().relative_path();
    }

    std::vector<std::string> cells_of(pugi::xml_node row) const {
        std::vector<std::string> cells;
        std::size_t column = 0;
        for (const pugi::xml_node cell : children_named(row, "c")) {
            if (const pugi::xml_attribute reference = cell.attribute("r"))
                column = column_of_cell(reference.value());
            if (column >= most_sheet_columns) refuse("the workbook is damaged");
            if (std::string text = text_of(cell); !text.empty()) {
                cells.resize(std::max(cells.size(), column + 1));
                cells[column] = std::move(text);
            }
            ++column;
        }
        return cells;
    }

    std::string text_of(pugi::xml_node cell) const {
        const std::string_view type = cell.attribute("t").as_string("n");
        const pugi::xml_node value = child_named(cell, "v");
        if (type == "inlineStr") return text_in(child_named(cell, "is"));
        if (value.text().empty() && type != "str" && !child_named(cell, "f").empty())
            throw InputError(
                {path_}, "the formula in " + in_quotes(cell.attribute("r").value()) + " has no saved value",
                "Open the workbook in a spreadsheet, and save it");
        if (value.empty()) return "";
        if (type == "b") return value.text().as_bool() ? "TRUE" : "FALSE";
        if (type == "s") {
            if (value.text().as_uint() >= strings_.size()) refuse("the workbook is damaged");
            return strings_[value.text().as_uint()];
        }
        const std::optional<double> number = parse_number(value.child_value());
        if (type != "n" || !number) return value.child_value();
        const std::size_t style = cell.attribute("s").as_uint();
        if (style < date_styles_.size() && date_styles_[style] && std::abs(*number) < 1e6)
            return date_of(*number);
        // A spreadsheet shows 15 digits, and stores 19.9 as 19.899999999999999.
        return *number == std::floor(*number) ? fmt::format("{:.0f}", *number)
                                              : fmt::format("{:.15g}", *number);
    }

    std::string date_of(double days) const {
        const double days_to_1970 = counts_from_1904_ ? 24'107 : 25'569;
        return format_time(std::llround((days - days_to_1970) * 86'400) * 1'000'000,
                           days == std::floor(days) ? "%F" : "%F %T");
    }

    std::string path_;
    std::map<std::string, SpooledText> parts_;
    pugi::xml_document document_;
    std::vector<std::string> strings_;
    std::vector<bool> date_styles_;
    bool counts_from_1904_ = false;
};

}  // namespace

SpooledText workbook_as_csv(const std::string& path) {
    return Workbook(path).as_csv();
}

}  // namespace isoprobe
