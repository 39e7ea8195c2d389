#include "engine/import/import_source.h"

#include <algorithm>

#include "engine/base/text.h"

namespace isoprobe {

const std::vector<std::string>& import_fields() {
    static const std::vector<std::string> fields{
        "case",          "rollout",    "route",    "output",   "expected", "score",  "model",
        "fingerprint",   "region",     "time",     "prompt",   "error",    "cached", "finish_reason",
        "prompt_tokens", "tool_calls", "logprobs", "reply_id", "messages", "episode"};
    return fields;
}

ImportSource::ImportSource(LogRows log, const ImportOptions& options) : log_(std::move(log)) {
    map_fields(options);
    if (!options.columns.contains("score") && !has("score")) choose_score();
    find_request_columns(options);
    for (const auto& [name, value] : options.filters)
        allowed_[ColumnPath::named(name, log_.rows.outline)].insert(value);
    require_one_choice();
}

void ImportSource::map_fields(const ImportOptions& options) {
    const Dataset& outline = log_.rows.outline;
    for (const std::string& field : import_fields()) {
        const auto mapped = options.columns.find(field);
        const bool is_mapped = mapped != options.columns.end();
        std::optional<std::string> column = outline.find_column(is_mapped ? mapped->second : field);
        if (!column && !is_mapped && field == "logprobs") column = outline.find_column("top_logprobs");
        if (!is_mapped && makes_episodes(field))
            column = is_of_a_tool()
                         ? outline.find_column(field == "episode" ? trace_column : conversation_column)
                         : std::nullopt;
        if (column) {
            fields_[field] = {{*column}};
        } else if (is_mapped && !mapped->second.empty()) {
            for (const std::string_view part : split(mapped->second, '+'))
                require_found(fields_[field].emplace_back(ColumnPath::named(part, outline)));
        }
    }
    if (is_of_a_tool()) fields_["upstream"] = {{"upstream"}};
}

/// A misspelt step would leave the field empty in every record.
void ImportSource::require_found(const ColumnPath& path) const {
    if (path.steps.empty()) return;
    for (std::size_t number = 0; number < size(); ++number) {
        if (path.in(row(number))) return;
    }
    throw InputError(
        {this->path()},
        "no record has " + in_quotes(join(path.steps, ".")) + " in its column " + in_quotes(path.column),
        "Check the path in --map");
}

/// A tool's scorers are columns named "score:NAME".
void ImportSource::choose_score() {
    std::vector<std::string> scores = is_of_a_tool() ? log_.rows.outline.columns : std::vector<std::string>();
    std::erase_if(scores, [](const std::string& column) { return !column.starts_with("score:"); });
    if (scores.size() > 1)
        throw InputError({path()}, "it has several scores",
                         "Pass --map score=COLUMN, with one of: " + printable(join(scores), 600));
    if (!scores.empty()) fields_["score"] = {{scores[0]}};
}

void ImportSource::find_request_columns(const ImportOptions& options) {
    const Dataset& outline = log_.rows.outline;
    if (has("messages") && !is_of_a_tool()) return;
    if (has("case") && !is_of_a_tool() && !has("episode")) return;
    for (const char* name : {"messages", "input"}) {
        if (const auto column = outline.find_column(name);
            column && !has("prompt") && !options.columns.contains("prompt"))
            fields_["prompt"] = {{*column}};
    }
    if (!has("prompt") && !has("case") && !options.columns.contains("case"))
        throw InputError(
            {path()}, "no column tells which case a record is of, or what it asked",
            "If all the records answer one prompt, pass --map case= with no column. " + remedy("case"));
    if (is_of_a_tool()) return request_columns_.push_back({"parameters"});
    for (const char* name : {"system", "system_prompt", "parameters", "temperature", "top_p", "top_k", "seed",
                             "max_tokens", "tools", "response_format"}) {
        if (const auto column = outline.find_column(name)) request_columns_.push_back({*column});
    }
}

void ImportSource::require_one_choice() const {
    const ColumnPath chosen{log_.column_to_choose};
    if (chosen.column.empty()) return;
    std::set<std::string> values;
    for (std::size_t number = 0; number < size(); ++number) {
        if (const Row each = row(number); passes_filters(each))
            values.insert(chosen.in(each).value_or(Cell()).text);
    }
    if (values.size() > 1)
        throw InputError({path()}, "each reply is here once for each " + chosen.column,
                         "Pass --where " + chosen.column +
                             "=NAME, with one of: " + printable(join({values.begin(), values.end()}), 600));
}

bool ImportSource::passes_filters(const Row& row) const {
    return !(is_of_a_tool() && row.cells.empty()) &&
           std::ranges::equal(
               allowed_, filtered_values(row),
               [](const auto& filter, const std::string& value) { return filter.second.contains(value); });
}

std::vector<std::string> ImportSource::filtered_values(const Row& row) const {
    std::vector<std::string> values;
    values.reserve(allowed_.size());
    for (const auto& [column, allowed] : allowed_)
        values.emplace_back(trim(column.in(row).value_or(Cell()).text));
    return values;
}

std::optional<Cell> ImportSource::cell(const Row& row, const std::string& field) const {
    const auto columns = fields_.find(field);
    if (columns == fields_.end()) return std::nullopt;
    if (columns->second.size() == 1) return columns->second[0].in(row);
    std::vector<std::string> parts;
    for (const ColumnPath& column : columns->second) {
        std::optional<Cell> part = column.in(row);
        if (!part) return std::nullopt;
        parts.push_back(std::move(part->text));
    }
    return Cell{join(parts, "/")};
}

std::string ImportSource::request(const Row& row) const {
    std::string request = cell(row, "prompt").value_or(Cell()).text;
    if (request.empty()) return request;
    for (const ColumnPath& column : request_columns_) {
        if (const std::optional<Cell> setting = column.in(row))
            request += '\0' + column.column + '\0' + setting->text;
    }
    return request;
}

Row ImportSource::unmapped(Row row) const {
    if (log_.attributes)
        std::erase_if(row.cells, [this](const auto& cell) { return !log_.attributes->contains(cell.first); });
    for (const auto& [field, columns] : fields_) {
        for (const ColumnPath& path : columns) {
            if (path.steps.empty()) row.cells.erase(path.column);
        }
    }
    return row;
}

bool ImportSource::holds_a_field(const std::string& column) const {
    return std::ranges::any_of(fields_, [&](const auto& field) {
        return std::ranges::count(field.second, column, &ColumnPath::column) > 0;
    });
}

std::string ImportSource::remedy(const std::string& field) const {
    return "Pass --map " + field +
           "=COLUMN, with one of: " + printable(join(log_.rows.outline.columns), 600) +
           (extension_of(path()) == ".xlsx" ? ". Only the first sheet is read" : "");
}

std::vector<ImportSource> read_import_sources(const ImportOptions& options) {
    std::vector<std::string> wanted;
    for (const std::string& field : import_fields())
        wanted.push_back(options.columns.contains(field) ? options.columns.at(field) : field);
    std::vector<ImportSource> sources;
    for (LogRows& log : read_logs(options.paths, options.encoding, wanted)) {
        const ImportSource& source = sources.emplace_back(std::move(log), options);
        for (const std::string field : {"case", "rollout", "route", "output", "expected", "score"}) {
            if (source.has(field) == sources[0].has(field)) continue;
            throw InputError({source.path()},
                             "only one of this file and " + sources[0].path() + " has a column " + field,
                             "Import them apart, or pass --map " + field + "= to leave it out");
        }
    }
    return sources;
}

void AttributeColumns::add(const Row& unmapped) {
    constexpr std::size_t most_values = 32;
    constexpr std::size_t longest_value = 120;
    for (const auto& [column, cell] : unmapped.cells) {
        if (unfit_.contains(column)) continue;
        std::set<std::string>& values = values_[column];
        if (cell.text.size() <= longest_value) values.insert(cell.text);
        if (values.size() > most_values || cell.text.size() > longest_value) unfit_.insert(column);
    }
}

}  // namespace isoprobe
