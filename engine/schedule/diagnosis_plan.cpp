#include "engine/schedule/diagnosis_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "engine/base/random.h"
#include "engine/base/text.h"
#include "engine/schedule/fork_pilot.h"
#include "engine/schedule/script.h"
#include "engine/schedule/trouble.h"

namespace isoprobe {
namespace {

/// A cause that touches a fifth of the cases escapes this many once in 800 times.
constexpr int cases_drawn = 30;
constexpr int cases_from_a_run = 12;
/// With five, the permutation test could not tell more than four routes apart.
constexpr int pilot_rollouts = 6;

void keep_routes(Suite& suite, const std::vector<std::string>& wanted) {
    std::vector<std::string> names;
    for (const Route& route : suite.routes) names.push_back(route.name);
    for (const std::string& name : wanted) {
        if (std::ranges::count(names, name) == 0)
            throw InputError("the suite has no route " + in_quotes(name) + ". " + suggest(name, names) + ".");
    }
    if (!wanted.empty())
        std::erase_if(suite.routes,
                      [&](const Route& route) { return std::ranges::count(wanted, route.name) == 0; });
}

/// By its prompt, or else by its name where the run is an import or has an eval of this name.
std::optional<int> find_case(const Eval& eval, const Case& wanted, bool names_hold) {
    auto found = std::ranges::find(eval.cases, wanted.messages, &Case::messages);
    if (found == eval.cases.end() && names_hold)
        found = std::ranges::find(eval.cases, wanted.name, &Case::name);
    return found == eval.cases.end() ? std::nullopt : std::optional<int>(found - eval.cases.begin());
}

struct Inheritance {
    std::vector<int> cases;  ///< the most fragile first
    bool related = false;
    bool have_moved = false;
    std::string baseline;  ///< without it, an answer that has become common would pass for the usual one
};

Inheritance inherit_cases(const Eval& eval, const Run& earlier, const Analysis& analysis,
                          const std::vector<std::string>& routes, std::size_t most) {
    Inheritance found;
    for (const EvalResult& result : analysis.evals) {
        const Eval& theirs = earlier.suite->evals[result.eval];
        const bool names_hold = !earlier.design.knows_requests() || theirs.name == eval.name;
        found.related = found.related || std::ranges::any_of(theirs.cases, [&](const Case& each) {
                            return find_case(eval, each, names_hold).has_value();
                        });
        if (theirs.name == eval.name && !eval.groups_replies()) found.baseline = theirs.baseline;
        const TroubledCases troubled = cases_in_trouble(*earlier.suite, result, routes);
        for (const int index : troubled.cases) {
            if (found.cases.size() == most) break;
            const std::optional<int> ours = find_case(eval, theirs.cases[index], names_hold);
            if (ours && std::ranges::count(found.cases, *ours) == 0) found.cases.push_back(*ours);
            found.have_moved = found.have_moved || (ours && troubled.have_moved);
        }
    }
    return found;
}

std::vector<int> draw_cases(const Eval& eval, std::size_t most, std::uint64_t seed) {
    std::vector<int> cases(eval.cases.size());
    std::iota(cases.begin(), cases.end(), 0);
    Random(seed).shuffle(cases);
    cases.resize(std::min(cases.size(), most));
    std::ranges::sort(cases);
    return cases;
}

/// Cases that were picked for being fragile have no pass rate worth the name.
Eval pilot_of(const Eval& eval, const std::vector<int>& cases) {
    Eval pilot{.name = eval.name,
               .dataset = eval.dataset,
               .prompt = eval.prompt,
               .sampling = eval.sampling,
               .level = eval.exact_level(),
               .extract = eval.extract,
               .rollouts = pilot_rollouts};
    for (const int index : cases) pilot.cases.push_back(eval.cases[index]);
    return pilot;
}

void choose_cases(const DiagnosisOptions& options, const Run* earlier, const Analysis& analysis,
                  DiagnosisPlan& plan) {
    bool related = false;
    for (Eval& eval : plan.suite.evals) {
        if (eval.app) {
            eval = pilot_at_forks(eval, earlier, analysis, options, plan);
            eval.rollouts = pilot_rollouts;
            related = true;
            continue;
        }
        Inheritance inherited;
        if (earlier != nullptr)
            inherited = inherit_cases(eval, *earlier, analysis, options.routes,
                                      options.cases.value_or(cases_from_a_run));
        related = related || inherited.related;
        std::string how = inherited.have_moved ? "that moved most since the baseline"
                                               : "that were most fragile in the earlier run";
        if (inherited.cases.empty()) {
            inherited.cases = draw_cases(eval, options.cases.value_or(cases_drawn), options.seed);
            how = inherited.cases.size() == eval.cases.size()
                      ? "(all)"
                      : fmt::format("drawn from {}", eval.cases.size());
            if (earlier != nullptr) how += ", since none varied in the earlier run";
        }
        plan.notes.push_back(fmt::format("{}: {} {}.", printable(eval.name),
                                         counted(std::ssize(inherited.cases), "case"), how));
        eval = pilot_of(eval, inherited.cases);
        eval.baseline = std::move(inherited.baseline);
    }
    if (earlier != nullptr && !related) {
        throw InputError({earlier->path}, "it shares no case with the suite",
                         "Name the suite that it was made from, or leave out --from");
    }
}

ExperimentSizes sizes_for(const Route& route, const DiagnosisOptions& options) {
    // A local route's logprobs show nearly every change of bits, and any neighbour changes its batch.
    const bool local = !route.local.empty();
    return {options.rounds.value_or(local ? 12 : 100),
            options.background.value_or(local ? 3 : std::clamp(route.concurrency - 1, 3, 15))};
}

/// Narrows the options to the routes that were in trouble, and gives a healthy one to compare them with.
std::string choose_routes(const Analysis& earlier, DiagnosisOptions& options, DiagnosisPlan& plan) {
    const auto is_gone = [&](const std::string& name) {
        return std::ranges::count(plan.suite.routes, name, &Route::name) == 0;
    };
    options.routes = routes_in_trouble(earlier);
    std::erase_if(options.routes, is_gone);
    if (options.routes.empty() || options.routes.size() == plan.suite.routes.size()) return "";
    const std::string healthy = healthiest_route(earlier, options.routes);
    plan.notes.push_back(fmt::format(
        "In trouble in the earlier run: {}.{} --routes names others.", printable(join(options.routes)),
        is_gone(healthy) ? "" : " " + printable(healthy) + " is asked only for comparison."));
    return is_gone(healthy) ? "" : healthy;
}

}  // namespace

DiagnosisPlan plan_diagnosis(Suite suite, DiagnosisOptions options, const Run* earlier) {
    DiagnosisPlan plan{.suite = std::move(suite), .seed = options.seed};
    const Analysis analysis = earlier != nullptr ? analyse(*earlier) : Analysis();
    const std::string reference =
        earlier != nullptr && options.routes.empty() ? choose_routes(analysis, options, plan) : "";
    std::vector<std::string> asked = options.routes;
    if (!reference.empty()) asked.push_back(reference);
    keep_routes(plan.suite, asked);
    for (const Route& route : plan.suite.routes) {
        ExperimentSizes& sizes = plan.design.sizes.emplace_back(sizes_for(route, options));
        sizes.is_reference = route.name == reference;
        sizes.has_budget = std::ranges::any_of(
            plan.suite.evals, [&](const Eval& eval) { return eval.has_budget_for(route.name); });
    }
    choose_cases(options, earlier, analysis, plan);
    for (int route = 0; route < std::ssize(plan.suite.routes); ++route) {
        RouteBudget& budget = plan.budgets.emplace_back();
        for (int eval = 0; eval < std::ssize(plan.suite.evals); ++eval) {
            const Script script(plan, eval, route);
            for (const Stage stage : all_stages) budget.requests += script.most_requests(stage);
            budget.at_once = script.most_at_once();
        }
        budget.retries =
            std::max<std::int64_t>(budget.requests / 10, std::int64_t{most_attempts} * budget.at_once);
        plan.design.budget += budget.requests + budget.retries;
    }
    return plan;
}

}  // namespace isoprobe
