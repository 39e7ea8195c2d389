#include "engine/store/declared_checks.h"

#include <algorithm>

#include "engine/base/json.h"
#include "engine/base/json_numbers.h"
#include "engine/scoring/eval_baseline.h"
#include "engine/store/records.h"
#include "engine/store/sqlite.h"

namespace isoprobe {
namespace {

std::vector<const char*> checks_on(const Eval& eval, const Route& route, bool is_probed) {
    std::vector<const char*> names;
    for (const auto& [name, gates] :
         {std::pair{check_name::pass_rate, eval.pass_rates}, {check_name::agreement, eval.agreement_gates}}) {
        // A gate for some routes must not let the other main routes pass unseen, so they get the check too.
        if (route.fallback
                ? (is_probed ? gate_for(gates, route.name).has_value() : gates.contains(route.name))
                : !gates.empty())
            names.push_back(name);
    }
    if (is_probed && eval.case_floor) names.push_back(check_name::case_floor);
    if (is_probed && eval.pass_hat_gate) names.push_back(check_name::pass_hat);
    return names;
}

/// It matters only for fallbacks.
std::vector<std::string> routes_in_baseline_file(const Eval& eval, const Suite& suite) {
    if (eval.baseline_file.empty() || eval.baseline.empty() ||
        std::ranges::none_of(suite.routes, &Route::fallback))
        return {};
    return decode_baseline(eval.baseline, eval.baseline_file).routes;
}

std::vector<int> routes_with_event(const sqlite::Database& run, Event::Kind kind) {
    std::vector<int> routes;
    sqlite::Statement rows = run.prepare("SELECT DISTINCT route FROM events WHERE kind = ?");
    for (rows.with(name_of(kind)); rows.next();) routes.push_back(static_cast<int>(rows.integer(0)));
    return routes;
}

}  // namespace

Declaration declare_checks(const Suite& suite, const std::vector<int>& skipped,
                           const std::optional<NamedBaseline>& baseline) {
    Declaration declared{{}, baseline};
    for (int eval = 0; eval < std::ssize(suite.evals); ++eval) {
        const Eval& spec = suite.evals[eval];
        const std::vector<std::string> in_file = routes_in_baseline_file(spec, suite);
        for (int index = 0; index < std::ssize(suite.routes); ++index) {
            const Route& route = suite.routes[index];
            const bool is_probed = std::ranges::count(skipped, index) == 0;
            std::vector<const char*> names = checks_on(spec, route, is_probed);
            const bool is_in_run =
                baseline && (!route.fallback || std::ranges::count(baseline->fallbacks, index) > 0);
            const bool is_in_file = !spec.baseline_file.empty() &&
                                    (!route.fallback || std::ranges::count(in_file, route.name) > 0);
            if (is_probed && (is_in_run || is_in_file)) names.push_back(check_name::baseline);
            if (suite.determinism.required) names.push_back(check_name::determinism);
            for (const char* name : names) declared.checks.push_back({name, eval, index});
        }
    }
    return declared;
}

std::string encode_declaration(const Declaration& declaration) {
    Json encoded{{"checks", Json::array()}};
    for (const DeclaredCheck& check : declaration.checks)
        encoded["checks"].push_back({{"check", check.name}, {"eval", check.eval}, {"route", check.route}});
    if (const std::optional<NamedBaseline>& baseline = declaration.baseline)
        encoded["baseline"] = {
            {"path", baseline->path}, {"run_id", baseline->run_id}, {"fallbacks", baseline->fallbacks}};
    return dump(encoded);
}

Declaration decode_declaration(std::string_view encoded) {
    const Json stored = try_parse_json(encoded).value_or(Json());
    Declaration declaration;
    for (const Json& check : stored.at("checks").get_ref<const Json::array_t&>()) {
        declaration.checks.push_back({check.at("check"), whole_number_of<int>(check.at("eval")),
                                      whole_number_of<int>(check.at("route"))});
    }
    if (const Json& baseline = member(stored, "baseline"); !baseline.is_null()) {
        NamedBaseline& named =
            declaration.baseline.emplace(NamedBaseline{baseline.at("path"), baseline.at("run_id")});
        for (const Json& route : baseline.at("fallbacks"))
            named.fallbacks.push_back(whole_number_of<int>(route));
    }
    return declaration;
}

Declaration read_declaration(const sqlite::Database& run, const Suite& suite) {
    sqlite::Statement stored = run.prepare("SELECT detail FROM events WHERE kind = ? ORDER BY id DESC");
    if (!stored.with(name_of(Event::Kind::Checks)).next()) {
        const std::vector<int> compared = routes_with_event(run, Event::Kind::Baseline);
        return declare_checks(
            suite, routes_with_event(run, Event::Kind::RouteSkipped),
            compared.empty() ? std::nullopt : std::optional(NamedBaseline{"", "", compared}));
    }
    Declaration declaration = decode_declaration(stored.text(0));
    for (const DeclaredCheck& check : declaration.checks) {
        if (check.eval < 0 || check.eval >= std::ssize(suite.evals) || check.route < 0 ||
            check.route >= std::ssize(suite.routes))
            throw std::runtime_error("a check is of something that is not in its suite");
    }
    return declaration;
}

}  // namespace isoprobe
