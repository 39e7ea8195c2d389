#include "engine/store/queries.h"

#include <algorithm>

#include "engine/store/run_tables.h"

namespace isoprobe {

std::map<int, double> mean_request_prices(const std::string& run_path, const Suite& suite, int eval) {
    const std::vector<Route>& routes = suite.routes;
    std::map<int, double> prices;
    if (std::ranges::none_of(routes, [](const Route& route) { return route.price.has_value(); }))
        return prices;
    const sqlite::Database database = open_run_file(run_path);
    // An episode costs what all its turns do.
    sqlite::Statement means = database.prepare(
        "SELECT route, total(prompt_tokens), total(cached_tokens), total(completion_tokens), "
        "count(DISTINCT case_index || ' ' || rollout) FROM observations WHERE eval = ? AND purpose = ? AND "
        "status = 'ok' AND prompt_tokens IS NOT NULL AND completion_tokens IS NOT NULL GROUP BY route");
    for (means.with(eval, name_of(suite.evals[eval].app ? Purpose::Turn : Purpose::Measure)); means.next();) {
        const auto route = static_cast<int>(means.integer(0));
        if (const std::optional<Price>& price = routes.at(route).price)
            prices[route] = price->of(means.real(1), means.real(2), 0, means.real(3)) /
                            means.real(4);  // writes are not stored
    }
    return prices;
}

std::optional<std::string> recorded_request(const std::string& run_path, int eval, int route,
                                            int case_index) {
    const sqlite::Database database = open_run_file(run_path);
    sqlite::Statement request = database.prepare(
        "SELECT content FROM observations JOIN bodies ON bodies.id = request WHERE eval = ? AND route = ? "
        "AND case_index = ? AND purpose = 'measure' ORDER BY status != 'ok', observations.id LIMIT 1");
    if (!request.with(eval, route, case_index).next()) return std::nullopt;
    return std::string(request.text(0));
}

}  // namespace isoprobe
