#include "engine/table/json_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <unordered_set>

#include "engine/base/json.h"
#include "engine/base/json_limits.h"
#include "engine/base/json_text.h"
#include "engine/base/text.h"
#include "engine/table/csv.h"

namespace isoprobe {
namespace {

constexpr const char* write_as_lines = "Write one JSON object on each line";
constexpr const char* write_as_list = "Write the cases as one JSON list of objects";

/// Builds nothing, so it takes a text of any size.
bool is_valid_json(std::string_view text) {
    return find_json_excess(text, most_json_depth).kind == JsonExcess::Kind::None && Json::accept(text);
}

/// Python writes NaN where JSON has no such number.
SpooledText without_nan(const NamedFile& file) {
    bool has_any = false;
    file.text.each_line([&](std::string_view line, int) {
        has_any = has_any || line.find("NaN") != std::string_view::npos ||
                  line.find("Infinity") != std::string_view::npos;
    });
    if (!has_any) return file.text;
    Spool finite(file.name);
    file.text.each_line([&](std::string_view line, int) { finite.append(with_finite_numbers(line) + "\n"); });
    return std::move(finite).finish();
}

class JsonRows {
public:
    JsonRows(const NamedFile& file, const RecordFinder& find, DatasetIndex& index)
        : text_(without_nan(file)) {
        const std::string_view whole = trim(text_.view());
        const std::string_view first = first_json_value(whole);
        const bool is_alone = first.size() == whole.size();
        // People give either form either name, so the text decides.
        const bool is_named_as_lines = extension_of(file.name) != ".json";
        const bool is_on_one_line = first.find_first_of("\r\n") == std::string_view::npos;
        const bool is_list = is_alone && whole.starts_with('[') && whole.find('{') != std::string_view::npos;
        if (whole.starts_with('{') && !is_alone && !is_on_one_line && is_valid_json(first)) {
            read_in_sequence(find, index);
        } else if (is_named_as_lines ? !is_list && (is_on_one_line || !is_alone || !is_valid_json(whole))
                                     : !is_alone && is_on_one_line && whole.starts_with('{')) {
            read_lines(find, index);
        } else {
            read_document(find, index);
        }
    }

    Row operator()(std::size_t number) const {
        const auto& [text, line] = objects_[number];
        Row row{line, {}};
        each_json_member(text, [&](const std::string& name, std::string_view value) {
            if (value != "null") row.cells[name] = cell_of_json(value);
        });
        text_.have_read(text.size());
        return row;
    }

private:
    void add(std::string_view object, int line, DatasetIndex& index) {
        Dataset& outline = index.outline;
        if (!object.starts_with('{'))
            throw InputError({outline.path, line},
                             fmt::format("entry {} is not a JSON object", index.size + 1), write_as_list);
        const auto known_before = std::ssize(outline.columns);
        each_json_member(object, [&](const std::string& name, std::string_view) {
            ++index.cells;
            if (!known_.contains(name)) outline.columns.push_back(*known_.insert(name).first);
        });
        std::sort(outline.columns.begin() + known_before, outline.columns.end());
        if (known_.size() > most_columns) {
            throw InputError({outline.path, line}, "the rows have over 100,000 different keys",
                             "Give each row the same ones");
        }
        require_few_rows(++index.size, {outline.path, line});
        objects_.emplace_back(object, line);
    }

    void add_value(std::string_view value, int line, const RecordFinder& find, DatasetIndex& index) {
        if (!is_valid_json(value))
            parse_json(value, {index.outline.path, line}, write_as_lines);  // for its message
        if (!value.starts_with('{'))
            throw InputError({index.outline.path, line}, "this line is not a JSON object", write_as_lines);
        find ? find(value, [&](std::string_view record) { add(record, line, index); })
             : add(value, line, index);
    }

    void read_lines(const RecordFinder& find, DatasetIndex& index) {
        std::size_t rows = 0;
        text_.each_line([&](std::string_view line, int number) {
            if (!trim(line).empty() && ++rows > most_dataset_rows)
                require_few_rows(rows, {index.outline.path, number});
        });
        text_.each_line([&](std::string_view line, int number) {
            if (line.starts_with(byte_order_mark))
                line.remove_prefix(byte_order_mark.size());  // of a joined file
            if (!trim(line).empty()) add_value(trim(line), number, find, index);
        });
    }

    void read_in_sequence(const RecordFinder& find, DatasetIndex& index) {
        for (std::string_view rest = trim(text_.view()); !rest.empty();) {
            std::string_view value = first_json_value(rest);
            if (value.empty()) value = rest;
            add_value(value, line_of(value), find, index);
            text_.have_read(value.size());
            rest = trim(rest.substr(value.end() - rest.begin()));
        }
    }

    void read_document(const RecordFinder& find, DatasetIndex& index) {
        const std::string& path = index.outline.path;
        std::string_view list = trim(text_.view());
        if (!is_valid_json(list)) parse_json(text_.view(), {path, 1}, write_as_list);  // for its message
        const auto add_record = [&](std::string_view record) { add(record, line_of(record), index); };
        if (find) return find(list, add_record);
        int lists = int{list.starts_with('[')};
        each_json_member(list, [&](const std::string&, std::string_view value) {
            if (!value.starts_with('[') || !trim(value.substr(1)).starts_with('{')) return;
            list = value;
            ++lists;
        });
        if (lists != 1)
            throw InputError({path, 1}, "there is not exactly one list of objects here", write_as_list);
        std::size_t rows = 0;
        each_json_entry(list, [&](std::string_view) { ++rows; });
        require_few_rows(rows, {path});
        each_json_entry(list, add_record);
    }

    /// Quick if the parts are asked for in their order.
    int line_of(std::string_view part) {
        const std::size_t offset = part.begin() - text_.view().begin();
        if (offset < counted_.offset) counted_ = {};
        counted_ = {offset, counted_.line +
                                line_at(text_.view().substr(counted_.offset), offset - counted_.offset) - 1};
        return counted_.line;
    }

    SpooledText text_;
    std::vector<std::pair<std::string_view, int>> objects_;  // each with its line
    std::unordered_set<std::string> known_;
    TextPlace counted_;
};

}  // namespace

bool is_json_file(const NamedFile& file) {
    const std::string extension = extension_of(file.name);
    if (extension == ".txt" || extension == ".log") return trim(file.text.view()).starts_with('{');
    return extension == ".json" || extension == ".jsonl" || extension == ".ndjson";
}

DatasetIndex index_json_rows(const NamedFile& file, const RecordFinder& find) {
    DatasetIndex index{{file.name}};
    index.row = [rows = std::make_shared<JsonRows>(file, find, index)](std::size_t number) {
        return (*rows)(number);
    };
    return index;
}

Cell cell_of_json(std::string_view value) {
    return value.starts_with('"') ? Cell{unquoted_json(value)} : Cell{compact_json(value), true};
}

}  // namespace isoprobe
