#include "engine/import/column_path.h"

#include <span>

#include "engine/base/json.h"
#include "engine/base/json_text.h"
#include "engine/base/text.h"
#include "engine/table/json_rows.h"

namespace isoprobe {
namespace {

std::string_view json_part(std::string_view container, const std::string& step) {
    std::string_view found = json_member(container, step);
    std::size_t place = 0;
    each_json_entry(container, [&](std::string_view entry) {
        if (std::to_string(place++) == step) found = entry;
    });
    return found;
}

std::optional<Cell> nested_cell(const Cell& cell, std::span<const std::string> steps) {
    if (steps.empty()) return cell;
    // A CSV cell holds its JSON as text, and so do many logs.
    if (!cell.is_json && !try_parse_json(cell.text)) return std::nullopt;
    // A name may have dots of its own, as OpenTelemetry's do.
    std::string name;
    for (std::size_t taken = 1; taken <= steps.size(); ++taken) {
        name += (taken > 1 ? "." : "") + steps[taken - 1];
        const std::string_view part = json_part(trim(cell.text), name);
        if (!part.empty() && part != "null") return nested_cell(cell_of_json(part), steps.subspan(taken));
    }
    return std::nullopt;
}

}  // namespace

ColumnPath ColumnPath::named(std::string_view name, const Dataset& outline) {
    if (std::optional<std::string> column = outline.find_column(name)) return {std::move(*column)};
    const bool is_pointer = name.starts_with('/');
    std::vector<std::string> steps;
    for (const std::string_view step : is_pointer ? split(name.substr(1), '/') : split(name, '.'))
        steps.push_back(is_pointer ? key_of_pointer_step(step) : std::string(step));
    for (auto rest = steps.end(); rest != steps.begin(); --rest) {
        if (std::optional<std::string> column = outline.find_column(join({steps.begin(), rest}, ".")))
            return {std::move(*column), {rest, steps.end()}};
    }
    return {outline.require_column(name, {outline.path})};
}

std::optional<Cell> ColumnPath::in(const Row& row) const {
    const auto cell = row.cells.find(column);
    return cell == row.cells.end() ? std::nullopt : nested_cell(cell->second, steps);
}

}  // namespace isoprobe
