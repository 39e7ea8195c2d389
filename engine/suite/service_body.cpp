#include "engine/suite/service_body.h"

#include <algorithm>
#include <functional>

#include "engine/base/json.h"
#include "engine/base/json_text.h"
#include "engine/suite/text_template.h"

namespace isoprobe {
namespace {

/// `cell_of` gives a column's value as JSON. Numbers keep the digits that the dataset has.
std::string filled_json(const OrderedJson& value,
                        const std::function<std::string(const std::string&)>& cell_of) {
    if (value.is_structured()) {
        std::string inner;
        for (const auto& [key, item] : value.items())
            inner += (inner.empty() ? "" : ",") + (value.is_object() ? dump(Json(key)) + ":" : "") +
                     filled_json(item, cell_of);
        return value.is_object() ? "{" + inner + "}" : "[" + inner + "]";
    }
    if (!value.is_string()) return dump(value);
    const TextTemplate text(value.get_ref<const std::string&>());
    const std::vector<std::string>& names = text.variables();
    if (names.size() == 1 && text.fill({""}).empty()) return cell_of(names[0]);
    std::vector<std::string> cells(names.size());
    std::ranges::transform(names, cells.begin(), [&](const std::string& name) {
        const std::string cell = cell_of(name);
        return cell.starts_with('"') ? unquoted_json(cell) : cell;
    });
    return dump(Json(text.fill(cells)));
}

}  // namespace

std::vector<std::string> columns_in_body(const Route& route) {
    std::vector<std::string> columns;
    filled_json(OrderedJson::parse(route.body),
                [&](const std::string& name) { return columns.emplace_back(name); });
    return columns;
}

RawRequest service_request(const Route& route, const Case& each) {
    Dataset outline;
    std::map<std::string, std::string_view> cells;
    each_json_member(each.row, [&](const std::string& name, std::string_view value) {
        cells[outline.columns.emplace_back(name)] = value;
    });
    return {route.api, filled_json(OrderedJson::parse(route.body), [&](const std::string& name) {
                const std::optional<std::string> column = outline.find_column(name);
                if (!column) throw std::out_of_range(name);
                return std::string(cells[*column]);
            })};
}

bool sends_rows(const Suite& suite, const Eval& eval) {
    return eval.app || std::ranges::any_of(suite.routes, &Route::is_plain_http);
}

}  // namespace isoprobe
