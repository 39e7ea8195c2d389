#include "engine/report/text_report.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <numeric>

#include "engine/base/text.h"
#include "engine/report/text_layout.h"
#include "engine/report/wording.h"

namespace isoprobe {
namespace {

constexpr std::size_t cases_shown = 3;
constexpr std::size_t variants_shown = 4;

std::string range_of(const std::optional<Interval>& interval) {
    return interval ? fmt::format("{:.1f}–{:.1f}", 100 * interval->low, 100 * interval->high) : "–";
}

class EvalText {
public:
    EvalText(const Suite& suite, const EvalResult& result)
        : suite_(suite), eval_(suite.evals[result.eval]), result_(result) {}

    std::string build() const {
        std::string text =
            "\n" + paragraph(fmt::format("{}: {} × {}, level {}", eval_.name,
                                         counted(std::ssize(eval_.cases), "case"),
                                         counted(eval_.rollouts, "rollout"), name_of(eval_.level)),
                             0);
        text += paragraph(verdict_title(result_.gate.verdict) + ". " + sameness_sentence(suite_, result_), 2);
        for (const std::string& reason : result_.gate.reasons) text += paragraph("- " + reason, 2, 2);
        return text + section("Pass rate", pass_rates()) + section("Sameness", sameness()) +
               section("Differences", differences()) + section("Causes", causes()) +
               section("Where replies part", partings()) + section("Notes", notes());
    }

private:
    static std::string section(const std::string& title, const std::string& body) {
        return body.empty() ? "" : "\n  " + title + "\n" + body;
    }
    const std::string& name(int route) const { return suite_.routes[route].name; }

    std::string pass_rates() const {
        if (!eval_.is_scored()) return "";
        Table table{{"route", "mean", "rerun", "new cases", "p10", "p5", "worst", "all pass", "gate", ""}};
        for (const RouteResult& route : result_.routes) {
            const PassRate& rate = route.pass_rate;
            table.push_back(
                {name(route.route), percent(rate.mean), range_of(rate.rerun), range_of(rate.new_cases),
                 percent(rate.p10), percent(rate.p5), percent(rate.worst),
                 percent(route.pass_hat.empty() ? Figure() : route.pass_hat.back()), percent(route.gate),
                 route.verdict == Verdict::None ? "" : name_of(route.verdict)});
        }
        return format_table(table, 4) + paragraph(
                                            "95% intervals: for a rerun of this dataset, and for new cases "
                                            "like these. p10, p5 and worst are over rollouts; "
                                            "all pass is the share of cases that never failed.",
                                            4);
    }

    std::string sameness() const {
        Table table{{"route", "state", "replies", "bytes", "json", "answer", "pairs agree"}};
        for (const RouteResult& route : result_.routes) {
            table.push_back({name(route.route), route_state(result_, route),
                             fmt::format("{}/{}", route.ok, route.planned)});
            for (const Level level : all_levels) table.back().push_back(percent(route.identical[level]));
            table.back().push_back(percent(route.pairwise_agreement[eval_.level]));
        }
        std::string caption =
            "bytes, json and answer are the shares of cases with one variant. " + bound_sentence(result_);
        if (result_.allowed_share_logprobs) {
            caption += fmt::format(" On {} every logprob was equal too.",
                                   list_in_words(route_names(suite_, result_.compatible[0])));
        }
        if (result_.largest_group_tied)
            caption +=
                " The largest groups of agreeing routes tie, so which one counts as divergent is a "
                "convention.";
        return format_table(table, 4, 2) + paragraph(trim(caption), 4);
    }

    std::string differences() const {
        Table table;
        std::map<RoutePair::Finding, int> others;
        for (const RoutePair& pair : result_.pairs) {
            if (pair.finding != RoutePair::Finding::Differs) {
                ++others[pair.finding];
                continue;
            }
            std::vector<std::string> cases;
            for (const int index : pair.cases) cases.push_back(eval_.cases[index].name);
            table.push_back({name(pair.first) + " / " + name(pair.second),
                             pair.outright ? "outright" : fmt::format("p = {:.2g}", pair.p.value_or(1)),
                             (pair.outright ? "on " : "most on ") + printable(join(cases), 45)});
        }
        std::vector<std::string> sentences;
        if (!result_.outliers.empty())
            sentences.push_back(fmt::format("Outlying: {}.", join(route_names(suite_, result_.outliers))));
        for (const auto& [finding, count] : others) {
            sentences.push_back(fmt::format("{} for {} of routes.",
                                            finding == RoutePair::Finding::NoDifferenceFound
                                                ? "No difference found"
                                                : "Too few rollouts to tell",
                                            counted(count, "pair")));
        }
        return format_table(table, 4, 3) + (sentences.empty() ? "" : paragraph(join(sentences, " "), 4));
    }

    std::string causes() const {
        std::string text;
        for (const Cause& cause : result_.causes) {
            text += paragraph(fmt::format("{}: {} ({})", join(route_names(suite_, cause.routes)),
                                          name_of(cause.kind), grade_of(cause.kind)),
                              4);
            text += paragraph(cause.evidence, 6) + paragraph("Remedy: " + cause.remedy, 6);
        }
        return text;
    }

    std::string variant_line(const std::vector<Variant>& variants, std::size_t index) const {
        std::vector<std::string> counts;
        for (std::size_t column = 0; column < result_.routes.size(); ++column) {
            if (const int count = variants[index].counts[column]; count > 0)
                counts.push_back(fmt::format("{} ×{}", name(result_.routes[column].route), count));
        }
        const std::string what =
            index == 0 ? in_quotes(variants[0].compared, 40)
                       : "parts " + parting_sentence(first_parting(variants[0], variants[index]));
        return paragraph(fmt::format("{} {} ({})", variant_label(index), what, join(counts)), 6, 2);
    }

    std::string partings() const {
        std::vector<std::size_t> varying(result_.cases.size());
        std::iota(varying.begin(), varying.end(), 0);
        std::erase_if(varying, [&](std::size_t index) { return result_.cases[index].variants.size() < 2; });
        // The largest second variant first: a real split matters more than many stray replies.
        std::ranges::stable_sort(varying, std::greater{},
                                 [&](std::size_t index) { return result_.cases[index].variants[1].total; });
        std::string text;
        for (std::size_t shown = 0; shown < std::min(cases_shown, varying.size()); ++shown) {
            const std::vector<Variant>& variants = result_.cases[varying[shown]].variants;
            text += paragraph(fmt::format("case {}: {}", printable(eval_.cases[varying[shown]].name, 60),
                                          counted(std::ssize(variants), "variant")),
                              4);
            for (std::size_t index = 0; index < std::min(variants_shown, variants.size()); ++index)
                text += variant_line(variants, index);
        }
        if (varying.size() > cases_shown) {
            text +=
                paragraph(fmt::format("{} in all have several variants; --json and the dashboard list them.",
                                      counted(std::ssize(varying), "case")),
                          4);
        }
        return text;
    }

    std::string notes() const {
        std::string text;
        for (const RouteResult& route : result_.routes) {
            const std::vector<std::string> found = route_notes(eval_, route);
            if (!found.empty())
                text += paragraph(fmt::format("{} {}.", name(route.route), join(found, "; ")), 4, 2);
        }
        return text;
    }

    const Suite& suite_;
    const Eval& eval_;
    const EvalResult& result_;
};

}  // namespace

std::string text_report(const Analysis& analysis) {
    const Suite& suite = *analysis.suite;
    std::string text =
        paragraph(fmt::format("{}{}{}, {:%F %H:%M} UTC", suite.function, suite.version.empty() ? "" : " ",
                              suite.version, fmt::gmtime(analysis.created_us / 1'000'000)),
                  0);
    if (!suite.description.empty()) text += paragraph(trim(suite.description), 0);
    for (const EvalResult& result : analysis.evals) text += EvalText(suite, result).build();
    text += "\n";
    for (const std::string& note : run_notes(analysis)) text += paragraph(note, 0);
    return text + verdict_title(analysis.verdict()) + ".\n";
}

}  // namespace isoprobe
