#include "engine/suite/dataset.h"

#include <fmt/core.h>

#include <filesystem>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/suite/csv.h"

namespace isoprobe {
namespace {

void require_fitting(const CsvRecord& record, const std::vector<std::string>& names, int header_line,
                     const std::string& path) {
    const std::vector<std::string>& fields = record.fields;
    for (std::size_t i = std::min(names.size(), fields.size()); i < std::max(names.size(), fields.size());
         ++i) {
        if ((i < names.size() ? names[i] : fields[i]).empty()) continue;
        throw InputError({path, record.line},
                         fmt::format("this row has {}, and the header on line {} has {}",
                                     counted(std::ssize(fields), "field"), header_line, names.size()),
                         "Put double quotes around a field that holds the delimiter or a line break");
    }
}

void read_csv_rows(std::string_view text, const std::vector<std::string>& wanted, Dataset& dataset) {
    std::vector<CsvRecord> records = parse_csv(text, dataset.path, wanted);
    if (records.empty()) return;
    // Where the header has a space after every delimiter, that space is layout in the rows too.
    const std::vector<std::string>& header = records[0].fields;
    const bool spaced = std::all_of(header.begin() + 1, header.end(),
                                    [](const std::string& field) { return field.starts_with(' '); });
    std::vector<std::string> names;
    for (const std::string& field : records[0].fields) {
        const std::string& name = names.emplace_back(trim(field));
        if (name.empty()) continue;  // an exported index, or a delimiter at the end of the line
        if (std::ranges::count(names, name) > 1) {
            throw InputError({dataset.path, records[0].line}, "two columns are named " + in_quotes(name),
                             "Rename one");
        }
        dataset.columns.push_back(name);
    }
    for (auto record = records.begin() + 1; record != records.end(); ++record) {
        std::vector<std::string>& fields = record->fields;
        require_fitting(*record, names, records[0].line, dataset.path);
        Row& row = dataset.rows.emplace_back(Row{record->line, {}});
        for (std::size_t i = 0; i < names.size(); ++i) {
            if (!names[i].empty())
                row.cells[names[i]] = {
                    fields[i].substr(spaced && i > 0 && fields[i].starts_with(' ') ? 1 : 0)};
        }
    }
}

void add_json_row(const Json& object, int line, Dataset& dataset) {
    Row& row = dataset.rows.emplace_back(Row{line, {}});
    for (const auto& [name, value] : object.items()) {
        if (std::ranges::count(dataset.columns, name) == 0) dataset.columns.push_back(name);
        if (!value.is_null()) row.cells[name] = {as_text(value), !value.is_string()};
    }
}

void read_json_lines(std::string_view text, Dataset& dataset) {
    constexpr const char* remedy = "Write one JSON object on each line";
    for (int line = 1; !text.empty(); ++line) {
        const std::string_view record = text.substr(0, text.find_first_of("\r\n"));
        text.remove_prefix(record.size());
        text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
        if (trim(record).empty()) continue;
        const Json object = parse_json(record, {dataset.path, line}, remedy);
        if (!object.is_object())
            throw InputError({dataset.path, line}, "this line is not a JSON object", remedy);
        add_json_row(object, line, dataset);
    }
}

/// The lines on which the objects at this depth of a valid document begin, inside lists only.
std::vector<int> object_lines(std::string_view text, std::size_t depth) {
    std::vector<int> lines;
    std::string open;
    bool in_string = false;
    int line = 1;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char byte = text[i];
        line += int{byte == '\n'};
        in_string = in_string != (byte == '"');
        if (in_string) {
            i += std::size_t{byte == '\\'};
        } else if (byte == '{' || byte == '[') {
            if (byte == '{' && open.size() == depth && open.back() == '[') lines.push_back(line);
            open += byte;
        } else if (byte == '}' || byte == ']') {
            open.pop_back();
        }
    }
    return lines;
}

/// A list of objects, alone or as the only such list in an object.
void read_json_document(std::string_view text, Dataset& dataset) {
    constexpr const char* remedy = "Write the cases as one JSON list of objects";
    const Json document = parse_json(text, {dataset.path, 1}, remedy);
    const auto holds_rows = [](const Json& list) {
        return list.is_array() && !list.empty() && list[0].is_object();
    };
    if (!document.is_array() && std::ranges::count_if(document, holds_rows) != 1)
        throw InputError({dataset.path, 1}, "there is not exactly one list of objects here", remedy);
    const std::vector<int> lines = object_lines(text, document.is_array() ? 1 : 2);
    for (const Json& object : document.is_array() ? document : *std::ranges::find_if(document, holds_rows)) {
        const std::size_t index = dataset.rows.size();
        if (!object.is_object())
            throw InputError({dataset.path}, fmt::format("entry {} is not a JSON object", index + 1), remedy);
        add_json_row(object, lines.at(index), dataset);
    }
}

/// People give either form either name, so the text decides.
bool is_json_lines(std::string_view text, bool named_so) {
    const std::string_view whole = trim(text);
    const std::string_view first = whole.substr(0, whole.find_first_of("\r\n"));
    if (named_so)
        return !whole.starts_with("[") || !try_parse_json(whole) || whole.find('{') == std::string_view::npos;
    return first.size() < whole.size() && first.starts_with("{") && try_parse_json(first);
}

}  // namespace

std::optional<std::string> Dataset::find_column(std::string_view name) const {
    if (std::ranges::count(columns, name) > 0) return std::string(name);
    const std::string key = column_key(name);
    if (std::ranges::count(columns, key, column_key) != 1) return std::nullopt;
    return *std::ranges::find(columns, key, column_key);
}

std::string Dataset::require_column(std::string_view name, const Location& asked_at) const {
    if (auto column = find_column(name)) return *column;
    throw InputError(asked_at,
                     fmt::format("{} has no column {}", asked_at.file == path ? "it" : path, in_quotes(name)),
                     suggest(name, columns));
}

const Cell& Dataset::require_cell(const Row& row, const std::string& column) const {
    const auto found = row.cells.find(column);
    if (found == row.cells.end())
        throw InputError({path, row.line}, "this row has no " + in_quotes(column), "Give it a value");
    return found->second;
}

Dataset parse_dataset(NamedFile file, const std::vector<std::string>& wanted) {
    Dataset dataset{file.name, {}, {}};
    const std::string extension = lower_case(std::filesystem::path(file.name).extension().string());
    const bool is_table = extension == ".csv" || extension == ".tsv" || extension == ".txt";
    if (!is_table && extension != ".json" && extension != ".jsonl" && extension != ".ndjson") {
        throw InputError({file.name}, "the dataset's format is unknown",
                         "Save it as .csv, .tsv, .json or .jsonl");
    }
    const std::string text = decode_text(std::move(file.bytes), file.name);
    if (is_table) {
        read_csv_rows(text, wanted, dataset);
    } else {
        is_json_lines(text, extension != ".json") ? read_json_lines(text, dataset)
                                                  : read_json_document(text, dataset);
    }
    if (dataset.rows.empty())
        throw InputError({file.name, 1}, "the dataset has no rows", "Add at least one case");
    return dataset;
}

Dataset read_dataset(const std::string& path, const std::vector<std::string>& wanted) {
    std::vector<NamedFile> files = read_unpacked(path);
    if (files.size() != 1)
        throw InputError({path}, "this archive holds " + counted(std::ssize(files), "file"),
                         "Unpack the one that is the dataset");
    return parse_dataset(std::move(files[0]), wanted);
}

std::string row_as_json(const Row& row) {
    Json object = Json::object();
    for (const auto& [column, cell] : row.cells)
        object[column] = cell.is_json ? Json::parse(cell.text) : Json(cell.text);
    return dump(object);
}

}  // namespace isoprobe
