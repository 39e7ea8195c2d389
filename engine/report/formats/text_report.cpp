#include "engine/report/formats/text_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/report/document/evidence_wording.h"
#include "engine/report/document/tables.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

constexpr std::size_t cases_shown = 3;
constexpr std::size_t variants_shown = 4;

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
        const std::string lead = result_.experiments.empty()
                                     ? verdict_line(result_.gate.verdict, suite_, result_.eval) + ". "
                                     : "In the pilot run, ";
        text += paragraph(lead + agreement_sentence(suite_, result_), 2);
        for (const std::string& reason : result_.gate.reasons) text += paragraph("- " + reason, 2, 2);
        return text + section("Pass rate", pass_rates()) + section("Agreement", agreement()) +
               section("Differences", differences()) + section("Causes", causes()) +
               section("Experiments", experiments()) + section("Kernel traces", traces()) +
               section("Pairs of replies still identical", format_table(survival_table(suite_, result_), 4)) +
               section("Where replies diverge", divergences()) + section("Notes", notes());
    }

private:
    static std::string section(const std::string& title, const std::string& body) {
        return body.empty() ? "" : "\n  " + title + "\n" + body;
    }
    const std::string& name(int route) const { return suite_.routes[route].name; }

    std::string pass_rates() const {
        if (!eval_.is_scored()) return "";
        return format_table(pass_rate_table(suite_, result_), 4) +
               paragraph(
                   "95% intervals: for a rerun of this dataset, and for new cases "
                   "like these. p10, p5 and worst are over rollouts; "
                   "all pass is the share of cases that never failed.",
                   4);
    }

    std::string agreement() const {
        if (has_only_scores(result_)) return "";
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
        return format_table(agreement_table(suite_, result_), 4, 2) + paragraph(trim(caption), 4);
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
            table.push_back(
                {name(pair.first) + " / " + name(pair.second),
                 pair.is_deterministic ? "deterministic" : fmt::format("p = {:.2g}", pair.p.value_or(1)),
                 (pair.is_deterministic ? "on " : "most on ") + printable(join(cases), 45)});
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
        if (std::string shares = disagreement_sentence(result_); !shares.empty())
            sentences.push_back(std::move(shares));
        return format_table(table, 4, 3) + (sentences.empty() ? "" : paragraph(join(sentences, " "), 4));
    }

    std::string causes() const {
        std::string text;
        for (const Cause& cause : result_.causes) {
            text += paragraph(cause_heading(suite_, cause), 4);
            text += paragraph(cause.evidence, 6);
            if (const std::optional<Fork>& fork = cause.detail.fork)
                text += paragraph(fork_sentence(eval_, *fork), 6) + format_table(fork_table(*fork), 8);
            text += paragraph("Remedy: " + cause.remedy, 6);
        }
        for (const std::string& sentence : {cleared_sentence(suite_, result_), audit_sentence(result_)}) {
            if (!sentence.empty()) text += paragraph(sentence, 4);
        }
        return text;
    }

    std::string experiments() const {
        std::string text = format_table(experiment_table(suite_, result_), 4, result_.routes.size() + 1);
        for (const std::string& sentence : untested_sentences(suite_, result_))
            text += paragraph(sentence, 4, 2);
        return text;
    }

    std::string traces() const {
        std::string text;
        for (const KernelTrace& trace : result_.traces)
            text += paragraph(name(trace.route) + ". " + trace_sentence(eval_, trace), 4, 2);
        return text;
    }

    std::string divergences() const {
        const std::vector<std::size_t> varying = most_split_cases(result_, result_.cases.size());
        std::string text;
        for (std::size_t shown = 0; shown < std::min(cases_shown, varying.size()); ++shown) {
            const std::vector<Variant>& variants = result_.cases[varying[shown]].variants;
            text += paragraph(fmt::format("case {}: {}", printable(eval_.cases[varying[shown]].name, 60),
                                          counted(std::ssize(variants), "variant")),
                              4);
            for (std::size_t index = 0; index < std::min(variants_shown, variants.size()); ++index) {
                text += paragraph(variant_summary(variants, index) + " (" +
                                      variant_counts(suite_, result_, variants[index]) + ")",
                                  6, 2);
            }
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
        for (const std::string& note : eval_notes(suite_, result_)) text += paragraph(note, 4, 2);
        return text;
    }

    const Suite& suite_;
    const Eval& eval_;
    const EvalResult& result_;
};

}  // namespace

std::string text_report(const Analysis& analysis) {
    const Suite& suite = *analysis.suite;
    std::string text = paragraph(fmt::format("{}{}{}, {}", suite.function, suite.version.empty() ? "" : " ",
                                             suite.version, format_time(analysis.created_us)),
                                 0);
    if (!suite.description.empty()) text += paragraph(trim(suite.description), 0);
    for (const EvalResult& result : analysis.evals) text += EvalText(suite, result).build();
    text += "\n";
    for (const std::string& note : run_notes(analysis)) text += paragraph(note, 0);
    return !analysis.design.is_representative() ? text
                                                : text + verdict_line(analysis.verdict(), suite) + ".\n";
}

}  // namespace isoprobe
