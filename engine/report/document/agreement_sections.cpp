#include "engine/report/document/agreement_sections.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/changes/comparison_sentences.h"
#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_rows_shown = 10;

std::string now_and_then(Metric now, Metric then) {
    return percent(now) + (then ? ", was " + percent(then) : "");
}

std::string instead_of(const Slice& slice) {
    std::vector<std::string> answers;
    answers.reserve(slice.became.size());
    for (const auto& [answer, count] : slice.became)
        answers.push_back(fmt::format("{} ×{}", in_quotes(answer, 30), count));
    return join(answers);
}

/// The slices that lost most, over all routes.
ReportSection slices_section(const Suite& suite, const EvalResult& result, const std::string& by,
                             std::vector<Slice> RouteResult::*slices) {
    std::vector<std::pair<int, const Slice*>> missing;
    for (const RouteResult& route : result.routes) {
        for (const Slice& slice : route.*slices) {
            if (slice.hits < slice.replies) missing.emplace_back(route.route, &slice);
        }
    }
    std::ranges::stable_sort(missing, std::greater{}, [](const auto& each) {
        const Slice& slice = *each.second;
        return std::pair(slice.baseline ? std::max(0.0, *slice.baseline * slice.replies - slice.hits) : 0,
                         slice.replies - slice.hits);
    });
    ReportSection section{rate_title(suite.evals[result.eval].main_rate()) + " by " + by};
    for (const auto& [route, slice] : std::span(missing).first(std::min(missing.size(), most_rows_shown))) {
        section.body.add_item(
            fmt::format("{} on {}: {} over {}.{}", in_quotes(slice->name, 60), suite.routes[route].name,
                        now_and_then(slice->rate(), slice->baseline), counted(slice->cases, "case"),
                        slice->became.empty() ? "" : " It gave " + instead_of(*slice) + "."));
    }
    if (missing.size() > most_rows_shown)
        section.body.remark(
            fmt::format("{} more have a miss; --json lists all.", missing.size() - most_rows_shown));
    return section;
}

}  // namespace

std::string rate_title(RateKind kind) {
    return kind == RateKind::PassRate ? "Pass rate" : "Agreement";
}

ReportSection changed_answers_section(const Suite& suite, const EvalResult& result) {
    const Eval& eval = suite.evals[result.eval];
    ReportSection section{"Changed since the baseline"};
    for (const RouteResult& route : result.routes) {
        if (!route.against_baseline || route.against_baseline->cases.empty()) continue;
        const std::vector<ChangedCase>& cases = route.against_baseline->cases;
        const bool is_excused = route.against_baseline->result == CheckResult::Held;
        section.body.add_paragraph(fmt::format(
            "{}, {}{}:", suite.routes[route.route].name, counted(std::ssize(cases), "case"),
            is_excused ? ", which is too few to tell from the errors of the judge of meaning" : ""));
        for (const ChangedCase& each :
             std::span(cases).first(std::min(cases.size(), most_changed_cases_listed)))
            section.body.add_item(changed_case_line(eval.cases[each.index].name, each), 1);
        if (cases.size() > most_changed_cases_listed) section.body.add_item("--json lists the rest.", 1);
    }
    return section;
}

ReportSection fields_section(const Suite& suite, const EvalResult& result) {
    ReportSection section{"Agreement by field"};
    std::map<std::string, std::vector<std::string>> cells;
    std::map<std::string, std::pair<double, double>> trouble;
    Table table{{"field"}};
    for (const RouteResult& route : result.routes) {
        table[0].push_back(suite.routes[route.route].name);
        for (const FieldResult& field : route.fields) {
            cells[field.path].push_back(now_and_then(field.agreement, field.baseline));
            auto& [fall, shortfall] = trouble[field.path];
            fall = std::max(fall, field.baseline.value_or(0) - field.agreement.value_or(1));
            shortfall = std::max(shortfall, 1 - field.agreement.value_or(1));
        }
    }
    std::vector<std::string> paths;
    paths.reserve(cells.size());
    for (const auto& [path, row] : cells) paths.push_back(path);
    std::ranges::stable_sort(paths, std::greater{}, [&](const std::string& path) { return trouble[path]; });
    for (const std::string& path : std::span(paths).first(std::min(paths.size(), most_rows_shown))) {
        table.push_back(cells[path]);
        table.back().insert(table.back().begin(), printable(path, 50));
    }
    if (!paths.empty()) section.body.add_table({std::move(table)});
    if (paths.size() > most_rows_shown)
        section.body.remark(
            fmt::format("These are the least steady of {} fields; --json lists all.", paths.size()));
    return section;
}

ReportSection labels_section(const Suite& suite, const EvalResult& result) {
    return slices_section(suite, result, "label", &RouteResult::labels);
}

ReportSection groups_section(const Suite& suite, const EvalResult& result) {
    return slices_section(suite, result, printable(suite.evals[result.eval].group, 40), &RouteResult::groups);
}

std::vector<std::string> proposal_lines(const Proposal& proposal) {
    std::vector<std::string> lines;
    if (proposal.level) lines.push_back("level: " + name_of(*proposal.level));
    if (!proposal.fields.empty()) lines.emplace_back("fields:");
    for (const FieldRule& rule : proposal.fields) {
        const bool is_plain = std::ranges::all_of(rule.path, [](unsigned char byte) {
            return std::isalnum(byte) != 0 ||
                   std::string_view("/_-*").find(char(byte)) != std::string_view::npos;
        });
        lines.push_back(fmt::format(
            "  {}: {}", is_plain ? rule.path : printable(dump(Json(rule.path))),
            rule.ignored ? "ignore"
                         : (rule.by_meaning ? "meaning" : fmt::format("{{tolerance: {}}}", rule.tolerance))));
    }
    return lines;
}

}  // namespace isoprobe
