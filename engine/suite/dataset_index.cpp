#include "engine/suite/dataset_index.h"

#include <fmt/format.h>

#include <filesystem>
#include <memory>
#include <unordered_set>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/json_limits.h"
#include "engine/base/text.h"
#include "engine/suite/csv.h"

namespace isoprobe {
namespace {

void count_row(DatasetIndex& index, std::size_t cells, int line) {
    index.cells += cells;
    if (++index.size > most_dataset_rows)
        throw InputError({index.outline.path, line}, "the dataset has over 20 million rows", "Split it");
}

class CsvRows {
public:
    CsvRows(std::string text, const std::vector<std::string>& wanted, DatasetIndex& index)
        : text_(std::move(text), index.outline.path, wanted) {
        TextPlace place;
        const std::optional<CsvRecord> header = text_.next(place);
        if (!header) return;
        read_header(*header, index.outline);
        while (const std::optional<CsvRecord> record = text_.next(place)) {
            require_fitting(*record, header->start.line, index.outline.path);
            count_row(index, index.outline.columns.size(), record->start.line);
            starts_.push_back(record->start);
        }
    }

    Row operator()(std::size_t number) const {
        TextPlace place = starts_[number];
        std::vector<std::string> fields = text_.next(place).value().fields;
        Row row{starts_[number].line, {}};
        for (std::size_t i = 0; i < names_.size(); ++i) {
            if (names_[i].empty()) continue;
            if (spaced_ && i > 0 && fields[i].starts_with(' ')) fields[i].erase(0, 1);
            row.cells[names_[i]] = {std::move(fields[i])};
        }
        return row;
    }

private:
    void read_header(const CsvRecord& header, Dataset& outline) {
        // Where the header has a space after every delimiter, that space is layout in the rows too.
        spaced_ = std::all_of(header.fields.begin() + 1, header.fields.end(),
                              [](const std::string& field) { return field.starts_with(' '); });
        std::unordered_set<std::string> known;
        for (const std::string& field : header.fields) {
            const std::string& name = names_.emplace_back(trim(field));
            if (name.empty()) continue;  // an exported index, or a delimiter at the end of the line
            if (!known.insert(name).second) {
                throw InputError({outline.path, header.start.line},
                                 "two columns are named " + in_quotes(name), "Rename one");
            }
            outline.columns.push_back(name);
        }
    }

    void require_fitting(const CsvRecord& record, int header_line, const std::string& path) const {
        const std::vector<std::string>& fields = record.fields;
        const std::vector<std::string>& longer = fields.size() > names_.size() ? fields : names_;
        for (std::size_t i = std::min(names_.size(), fields.size()); i < longer.size(); ++i) {
            if (longer[i].empty()) continue;
            throw InputError({path, record.start.line},
                             fmt::format("this row has {}, and the header on line {} has {}",
                                         counted(std::ssize(fields), "field"), header_line, names_.size()),
                             "Put double quotes around a field that holds the delimiter or a line break");
        }
    }

    CsvText text_;
    std::vector<std::string> names_;
    bool spaced_ = false;
    std::vector<TextPlace> starts_;
};

/// Builds nothing, so it takes a text of any size.
bool is_valid_json(std::string_view text) {
    return find_json_excess(text, most_json_depth).kind == JsonExcess::Kind::None && Json::accept(text);
}

/// The text of each value in a valid list or object.
void each_value_in(std::string_view container, const std::function<void(std::string_view)>& visit) {
    int depth = 0;
    bool in_string = false;
    for (std::size_t i = 0, start = 1; i < container.size(); ++i) {
        const char byte = container[i];
        in_string = in_string != (byte == '"');
        if (in_string) {
            i += std::size_t{byte == '\\'};
            continue;
        }
        const bool closes = byte == ']' || byte == '}';
        if (depth == 1 && (closes || byte == ',' || byte == ':')) {
            const std::string_view value = trim(container.substr(start, i - start));
            if (byte != ':' && !value.empty()) visit(value);
            start = i + 1;
        }
        depth += int{byte == '[' || byte == '{'} - int{closes};
    }
}

/// People give either form either name, so the text decides.
bool is_json_lines(std::string_view text, bool named_so) {
    const std::string_view whole = trim(text);
    const std::string_view first = whole.substr(0, whole.find_first_of("\r\n"));
    if (named_so)
        return !whole.starts_with("[") || !is_valid_json(whole) || whole.find('{') == std::string_view::npos;
    return first.size() < whole.size() && first.starts_with("{") && is_valid_json(first);
}

class JsonRows {
public:
    JsonRows(std::string text, bool named_as_lines, DatasetIndex& index) : text_(std::move(text)) {
        is_json_lines(text_, named_as_lines) ? read_lines(index) : read_document(index);
    }

    Row operator()(std::size_t number) const {
        const auto& [text, line] = objects_[number];
        const Json object = Json::parse(text);
        Row row{line, {}};
        for (const auto& [name, value] : object.items()) {
            if (!value.is_null()) row.cells[name] = {as_text(value), !value.is_string()};
        }
        return row;
    }

private:
    /// False if the text is JSON, but no object.
    bool add(std::string_view text, int line, const char* remedy, DatasetIndex& index) {
        Dataset& outline = index.outline;
        const Json object = parse_json(text, {outline.path, line}, remedy);
        if (!object.is_object()) return false;
        for (const auto& [name, value] : object.items()) {
            if (known_.insert(name).second) outline.columns.push_back(name);
        }
        if (known_.size() > most_columns) {
            throw InputError({outline.path, line}, "the rows have over 100,000 different keys",
                             "Give each row the same ones");
        }
        count_row(index, object.size(), line);
        objects_.emplace_back(text, line);
        return true;
    }

    void read_lines(DatasetIndex& index) {
        constexpr const char* remedy = "Write one JSON object on each line";
        std::string_view rest = text_;
        for (int line = 1; !rest.empty(); ++line) {
            const std::string_view record = rest.substr(0, rest.find_first_of("\r\n"));
            rest.remove_prefix(record.size());
            rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest.size()));
            if (!trim(record).empty() && !add(record, line, remedy, index))
                throw InputError({index.outline.path, line}, "this line is not a JSON object", remedy);
        }
    }

    /// A list of objects, alone or as the only such list in an object.
    void read_document(DatasetIndex& index) {
        constexpr const char* remedy = "Write the cases as one JSON list of objects";
        const std::string& path = index.outline.path;
        if (!is_valid_json(text_)) parse_json(text_, {path, 1}, remedy);  // for its message
        std::string_view list = trim(text_);
        int lists = int{list.starts_with('[')};
        if (list.starts_with('{')) {
            each_value_in(list, [&](std::string_view value) {
                if (!value.starts_with('[') || !trim(value.substr(1)).starts_with('{')) return;
                list = value;
                ++lists;
            });
        }
        if (lists != 1) throw InputError({path, 1}, "there is not exactly one list of objects here", remedy);
        int line = 1;
        const char* counted_to = text_.data();
        each_value_in(list, [&](std::string_view entry) {
            line += static_cast<int>(std::count(std::exchange(counted_to, entry.data()), entry.data(), '\n'));
            if (!add(entry, line, remedy, index))
                throw InputError({path}, fmt::format("entry {} is not a JSON object", index.size + 1),
                                 remedy);
        });
    }

    const std::string text_;
    std::vector<std::pair<std::string_view, int>> objects_;  // each with its line
    std::unordered_set<std::string> known_;
};

template <class Rows>
std::function<Row(std::size_t)> reader_of(std::shared_ptr<Rows> rows) {
    return [rows = std::move(rows)](std::size_t number) { return (*rows)(number); };
}

}  // namespace

DatasetIndex index_dataset(NamedFile file, const std::vector<std::string>& wanted) {
    const std::string extension = lower_case(std::filesystem::path(file.name).extension().string());
    const bool is_table = extension == ".csv" || extension == ".tsv" || extension == ".txt";
    if (!is_table && extension != ".json" && extension != ".jsonl" && extension != ".ndjson") {
        throw InputError({file.name}, "the dataset's format is unknown",
                         "Save it as .csv, .tsv, .json or .jsonl");
    }
    std::string text = decode_text(std::move(file.bytes), file.name);
    DatasetIndex index{{file.name}};
    index.row = is_table
                    ? reader_of(std::make_shared<CsvRows>(std::move(text), wanted, index))
                    : reader_of(std::make_shared<JsonRows>(std::move(text), extension != ".json", index));
    if (index.size == 0) throw InputError({file.name, 1}, "the dataset has no rows", "Add at least one case");
    return index;
}

}  // namespace isoprobe
