#include "engine/report/document/tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "engine/analysis/redacted.h"
#include "engine/base/text.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

std::string range_of(const std::optional<Interval>& interval) {
    return interval ? fmt::format("{:.1f}–{:.1f}", 100 * interval->low, 100 * interval->high) : "–";
}

}  // namespace

Table rate_table(const Suite& suite, const EvalResult& result, RateKind kind) {
    Table table{
        {"route", "mean", "these cases", "new cases", "p10", "p5", "worst", "all pass", "gate", "verdict"}};
    for (const RouteResult& route : result.routes) {
        const Rate& rate = route.rate(kind);
        table.push_back({suite.routes[route.route].name, percent(rate.mean), range_of(rate.on_dataset),
                         range_of(rate.new_cases), percent(rate.p10), percent(rate.p5), percent(rate.worst),
                         percent(route.pass_hat.empty() ? Metric() : route.pass_hat.back()),
                         percent(rate.gate), route.verdict == Verdict::None ? "–" : name_of(route.verdict)});
    }
    for (std::vector<std::string>& row : table) {
        if (kind == RateKind::Agreement) row.erase(row.end() - 3);
        if (kind != suite.evals[result.eval].main_rate()) row.pop_back();
    }
    return table;
}

Table agreement_table(const Suite& suite, const EvalResult& result) {
    Table table{{"route", "state", "replies", "bytes", "json", "answer", "pairs agree"}};
    if (result.has_actions) table[0].insert(table[0].end() - 1, "actions");
    for (const RouteResult& route : result.routes) {
        table.push_back({suite.routes[route.route].name, route_state(result, route),
                         fmt::format("{}/{}", route.ok, route.planned)});
        for (const Level level : exact_levels) table.back().push_back(percent(route.identical[level]));
        if (result.has_actions) table.back().push_back(percent(route.identical[Level::Actions]));
        table.back().push_back(percent(route.pairwise_agreement[suite.evals[result.eval].compared_level()]));
    }
    return table;
}

std::vector<std::size_t> most_split_cases(const EvalResult& result, std::size_t most) {
    std::vector<std::size_t> cases(result.cases.size());
    std::iota(cases.begin(), cases.end(), 0);
    std::erase_if(cases, [&](std::size_t index) { return result.cases[index].variants.size() < 2; });
    std::ranges::stable_sort(cases, std::greater{},
                             [&](std::size_t index) { return result.cases[index].variants[1].total; });
    cases.resize(std::min(cases.size(), most));
    return cases;
}

std::string variant_summary(const std::vector<Variant>& variants, std::size_t index) {
    if (const auto& conflict = variants[index].conflict)
        return fmt::format("{} says {}, where A says {}", variant_label(index),
                           in_quotes((*conflict)[1], 160), in_quotes((*conflict)[0], 160));
    return variant_label(index) + " " +
           (index == 0 || is_redacted(variants[0])
                ? in_quotes(variants[index].compared, 40)
                : "diverges " + divergence_sentence(first_divergence(variants[0], variants[index])));
}

std::string variant_counts(const Suite& suite, const EvalResult& result, const Variant& variant) {
    std::vector<std::string> counts;
    for (std::size_t column = 0; column < result.routes.size(); ++column) {
        if (variant.counts[column] > 0)
            counts.push_back(fmt::format("{} ×{}", suite.routes[result.routes[column].route].name,
                                         variant.counts[column]));
    }
    return join(counts);
}

std::string cause_heading(const Suite& suite, const Cause& cause) {
    return fmt::format("{}: {} ({})", join(route_names(suite, cause.routes)), name_of(cause.kind),
                       grade_of(cause));
}

}  // namespace isoprobe
