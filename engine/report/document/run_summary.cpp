#include "engine/report/document/run_summary.h"

#include <algorithm>

#include "engine/analysis/changes/comparison_sentences.h"
#include "engine/analysis/route_ranking.h"
#include "engine/base/text.h"
#include "engine/report/document/agreement_sections.h"
#include "engine/report/document/attribution_sections.h"
#include "engine/report/document/episode_sections.h"
#include "engine/report/document/evidence_wording.h"
#include "engine/report/document/tables.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_backend_rows = 3;
constexpr std::size_t most_changed_cases_summarised = 3;

void drop_empty_columns(Table& table) {
    for (std::size_t column = table[0].size(); column-- > 1;) {
        const auto is_blank = [&](const std::vector<std::string>& row) {
            return row[column].empty() || row[column] == "–";
        };
        if (!std::all_of(table.begin() + 1, table.end(), is_blank)) continue;
        for (std::vector<std::string>& row : table)
            row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
    }
}

std::string trouble_word(const RankedRoute& ranked) {
    if (ranked.trouble == Trouble::Failed) return ranked.check == nullptr ? "regressed" : "fail";
    if (ranked.trouble == Trouble::Divergent) return "divergent";
    if (ranked.trouble == Trouble::Unchecked) return "inconclusive";
    return ranked.held_its_checks ? "pass" : "";
}

}  // namespace

TableBlock route_summary(const Suite& suite, const EvalResult& result) {
    const RateKind kind = suite.evals[result.eval].main_rate();
    Table table{{"route", "result", "repeats", lower_case(rate_title(kind)), "baseline", "p10", "gate"}};
    for (const RankedRoute& ranked : rank_routes(suite, result)) {
        const RouteResult& route = *ranked.route;
        const Rate& rate = route.rate(kind);
        table.push_back({printable(suite.routes[route.route].name, 40), trouble_word(ranked),
                         route_state(result, route), percent(rate.mean),
                         percent(route.against_baseline ? route.against_baseline->before.mean : Metric()),
                         percent(rate.p10), percent(rate.gate)});
        if (ranked.trouble == Trouble::None || table.size() > 2) continue;  // only the worst route has room
        for (const BackendResult* backend : telling_backends(route, most_backend_rows))
            table.push_back({"· " + printable(backend->value, 24), backend->is_new ? "new" : "",
                             counted(backend->replies, "reply", "replies"),
                             percent(kind == RateKind::PassRate ? backend->pass_rate : backend->agreement),
                             "", "", ""});
    }
    drop_empty_columns(table);
    const std::size_t words = table[0].size() > 1 && table[0][1] == "result" ? 3 : 2;
    return {.rows = std::move(table), .left_columns = words};
}

std::vector<std::string> summary_details(const Suite& suite, const EvalResult& result) {
    const std::vector<RankedRoute> ranked = rank_routes(suite, result);
    const Eval& eval = suite.evals[result.eval];
    std::vector<const Cause*> causes;
    if (const Cause* lead = ranked.empty() ? nullptr : ranked[0].cause) causes.push_back(lead);
    for (const Cause& cause : result.causes) {
        if (cause.kind != CauseKind::NotObservable && !is_old_noise(cause) &&
            std::ranges::count(causes, &cause) == 0)
            causes.push_back(&cause);
    }
    std::vector<std::string> details{forks_sentence(result)};
    if (!causes.empty()) details.push_back(cause_heading(suite, *causes[0]) + ". " + causes[0]->evidence);
    if (const auto& against = ranked.empty() ? std::nullopt : ranked[0].route->against_baseline) {
        for (std::size_t index = 0; index < std::min(against->cases.size(), most_changed_cases_summarised);
             ++index)
            details.push_back(
                changed_case_line(eval.cases[against->cases[index].index].name, against->cases[index]));
    }
    for (std::size_t index = 1; index < causes.size(); ++index)
        details.push_back(cause_heading(suite, *causes[index]) + ". " + causes[index]->evidence);
    std::ranges::move(eval_notes(suite, result), std::back_inserter(details));
    if (const Cause* first =
            result.causes.empty() ? nullptr : (causes.empty() ? result.causes.data() : causes[0]);
        first != nullptr && first->detail.fork && first->detail.fork->of != Fork::Of::Requests &&
        ranked[0].trouble != Trouble::None && !ranked[0].before)
        details.push_back(fork_sentence(eval, *first->detail.fork));
    details.push_back(cleared_sentence(suite, result));
    if (result.gate.verdict <= Verdict::Pass) details.push_back(bound_sentence(result));
    std::erase(details, "");
    return details;
}

}  // namespace isoprobe
