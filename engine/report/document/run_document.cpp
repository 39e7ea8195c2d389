#include "engine/report/document/run_document.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/report/document/agreement_sections.h"
#include "engine/report/document/attribution_sections.h"
#include "engine/report/document/audit_report.h"
#include "engine/report/document/episode_sections.h"
#include "engine/report/document/evidence_wording.h"
#include "engine/report/document/route_pairs_report.h"
#include "engine/report/document/run_summary.h"
#include "engine/report/document/sequential_report.h"
#include "engine/report/document/tables.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

constexpr std::size_t cases_shown = 3;
constexpr std::size_t variants_shown = 4;

class ChapterWriter {
public:
    ChapterWriter(const Analysis& analysis, const EvalResult& result)
        : analysis_(analysis), suite_(*analysis.suite), eval_(suite_.evals[result.eval]), result_(result) {}

    Chapter write(Detail detail) const {
        if (result_.sequential) return sequential();
        const bool is_full = detail == Detail::Full;
        Chapter chapter{.name = eval_.name,
                        .size = fmt::format("{} × {}, level {}", counted(std::ssize(eval_.cases), "case"),
                                            counted(eval_.rollouts, "rollout"), name_of(eval_.level)),
                        .verdict = analysis_.design.experiments
                                       ? ""
                                       : verdict_line(result_.gate.verdict, suite_, result_.eval),
                        .headline = headline_of(suite_, result_),
                        .routes = route_summary(suite_, result_),
                        .reasons = result_.gate.reasons,
                        .details = summary_details(suite_, result_)};
        if (detail == Detail::Short) return chapter;
        chapter.sections = {changed_answers_section(suite_, result_),
                            pass_rates(),
                            agreement_rates(),
                            fields_section(suite_, result_),
                            labels_section(suite_, result_),
                            groups_section(suite_, result_),
                            repeats(),
                            episodes_section(suite_, result_),
                            differences(),
                            shares_section(suite_, result_),
                            backends_section(suite_, result_),
                            causes(),
                            experiments(),
                            audit_section(result_.audit.get(), ForkMarks::Brackets),
                            traces(),
                            is_full ? survival() : ReportSection(),
                            divergences(),
                            notes(),
                            is_full ? routing_section(analysis_, result_) : ReportSection()};
        std::erase_if(chapter.sections, [](const ReportSection& section) { return section.body.empty(); });
        return chapter;
    }

private:
    const std::string& name(int route) const { return suite_.routes[route].name; }

    Chapter sequential() const {
        Chapter chapter = sequential_chapter(suite_, result_);
        chapter.name = eval_.name;
        chapter.verdict = verdict_line(result_.gate.verdict, suite_, result_.eval);
        chapter.reasons = result_.gate.reasons;
        std::erase_if(chapter.reasons,
                      [&](const std::string& reason) { return reason + "." == chapter.headline.finding; });
        return chapter;
    }

    ReportSection pass_rates() const {
        ReportSection section{"Pass rate"};
        if (!eval_.is_scored()) return section;
        section.body.add_table({rate_table(suite_, result_, RateKind::PassRate)});
        section.body.add_paragraph(
            "95% intervals: for the true rate on these cases while conditions stay as in this run, and for "
            "new cases like these. Another run's mean can fall outside them. p10, p5 and worst are "
            "over rollouts; all pass is the share of cases that never failed.");
        return section;
    }

    ReportSection agreement_rates() const {
        ReportSection section{"Agreement"};
        const auto is_measured = [](const RouteResult& route) { return route.agreement.mean.has_value(); };
        if (!analysis_.design.is_representative() || std::ranges::none_of(result_.routes, is_measured))
            return section;
        section.body.add_table({rate_table(suite_, result_, RateKind::Agreement)});
        section.body.add_paragraph(
            fmt::format("A reply agrees if it {} its case's usual reply, which is the baseline's, or else "
                        "the commonest over all routes.{}",
                        eval_.level == Level::Meaning ? "does not contradict" : "equals",
                        eval_.uses_meaning() && eval_.meaning.is_local()
                            ? " The local judge of meaning knows only English."
                            : ""));
        return section;
    }

    ReportSection repeats() const {
        ReportSection section{"Repeats"};
        section.body.add_paragraph((analysis_.design.experiments ? "In the pilot run, " : "") +
                                   agreement_sentence(suite_, result_));
        if (has_only_scores(result_)) return section;
        std::string caption =
            std::string(result_.has_actions ? "bytes, json, answer and actions" : "bytes, json and answer") +
            " are the shares of cases with one variant. " + bound_sentence(result_);
        if (result_.allowed_share_logprobs) {
            caption += fmt::format(" On {} every logprob was equal too.",
                                   list_in_words(route_names(suite_, result_.compatible[0])));
        }
        if (result_.largest_group_tied)
            caption +=
                " The largest groups of agreeing routes tie, so which one counts as divergent is a "
                "convention.";
        section.body.add_table({.rows = agreement_table(suite_, result_), .left_columns = 2});
        section.body.add_paragraph(std::string(trim(caption)));
        return section;
    }

    ReportSection differences() const {
        Table table;
        std::map<RoutePair::Finding, int> others;
        const bool as_group = !result_.against_group.empty();
        for (const RoutePair& pair : as_group ? result_.against_group : result_.pairs) {
            if (pair.finding != RoutePair::Finding::Differs) {
                ++others[pair.finding];
                continue;
            }
            const std::vector<std::string> cases = case_names(eval_, pair.cases);
            table.push_back(
                {name(pair.first) + " / " + (as_group ? "the others" : name(pair.second)),
                 pair.is_deterministic ? "deterministic" : fmt::format("p = {:.2g}", pair.p.value_or(1)),
                 (pair.is_deterministic ? "on " : "most on ") + printable(join(cases), 45)});
        }
        std::vector<std::string> sentences;
        if (!result_.outliers.empty())
            sentences.push_back(fmt::format("Outlying: {}.", join(route_names(suite_, result_.outliers))));
        for (const auto& [finding, count] : others) {
            sentences.push_back(
                fmt::format("{} for {}.",
                            finding == RoutePair::Finding::NoDifferenceFound ? "No difference found"
                                                                             : "Too few rollouts to tell",
                            as_group ? counted(count, "route") + " against the others as a group"
                                     : counted(count, "pair") + " of routes"));
        }
        if (std::string shares = disagreement_sentence(result_); !shares.empty())
            sentences.push_back(std::move(shares));
        ReportSection section{"Differences"};
        section.body.add_table({.rows = std::move(table), .left_columns = 3, .has_header = false});
        section.body.add_paragraph(join(sentences, " "));
        return section;
    }

    ReportSection causes() const {
        ReportSection section{"Causes"};
        for (const Cause& cause : result_.causes) {
            section.body.add_paragraph(cause_heading(suite_, cause));
            section.body.add_paragraph(
                std::string(trim(cause.evidence + " " + share_sentence(suite_, cause))), 1);
            if (const std::optional<Fork>& fork = cause.detail.fork) {
                section.body.add_paragraph(fork_sentence(eval_, *fork), 1);
                section.body.add_table({.rows = fork_table(*fork), .depth = 2});
            }
            section.body.add_paragraph("Remedy: " + cause.remedy, 1);
        }
        section.body.add_paragraph(cleared_sentence(suite_, result_));
        section.body.add_paragraph(same_bits_sentence(result_));
        return section;
    }

    ReportSection experiments() const {
        ReportSection section{"Experiments"};
        section.body.add_table(
            {.rows = experiment_table(suite_, result_), .left_columns = result_.routes.size() + 1});
        for (const std::string& sentence : untested_sentences(suite_, result_))
            section.body.add_item(sentence);
        return section;
    }

    ReportSection traces() const {
        ReportSection section{"Kernel traces"};
        for (const KernelTrace& trace : result_.traces)
            section.body.add_item(name(trace.route) + ". " + trace_sentence(eval_, trace));
        return section;
    }

    ReportSection survival() const {
        ReportSection section{"Pairs of replies still identical"};
        section.body.add_table({survival_table(suite_, result_)});
        return section;
    }

    ReportSection divergences() const {
        ReportSection section{"Where replies diverge"};
        // The section on episodes says where whole ones fork.
        if (eval_.app && (eval_.level == Level::Bytes || eval_.level == Level::Actions)) return section;
        const std::vector<std::size_t> varying = most_split_cases(result_, result_.cases.size());
        for (std::size_t shown = 0; shown < std::min(cases_shown, varying.size()); ++shown) {
            const std::vector<Variant>& variants = result_.cases[varying[shown]].variants;
            section.body.add_paragraph(fmt::format("case {}: {}",
                                                   printable(eval_.cases[varying[shown]].name, 60),
                                                   counted(std::ssize(variants), "variant")));
            for (std::size_t index = 0; index < std::min(variants_shown, variants.size()); ++index) {
                section.body.add_item(variant_summary(variants, index) + " (" +
                                          variant_counts(suite_, result_, variants[index]) + ")",
                                      1);
            }
        }
        if (varying.size() > cases_shown) {
            section.body.add_paragraph(
                fmt::format("{} in all have several variants; --json and the dashboard list them.",
                            counted(std::ssize(varying), "case")));
        }
        return section;
    }

    ReportSection notes() const {
        ReportSection section{"Notes"};
        for (const std::string& note : eval_notes(suite_, result_)) section.body.add_item(note);
        return section;
    }

    const Analysis& analysis_;
    const Suite& suite_;
    const Eval& eval_;
    const EvalResult& result_;
};

}  // namespace

Document run_document(const Analysis& analysis, Detail detail) {
    const Suite& suite = *analysis.suite;
    Document document{.title = suite.function + (suite.version.empty() ? "" : " " + suite.version),
                      .time = format_time(analysis.created_us),
                      .description = std::string(trim(suite.description)),
                      .verdict = analysis.design.is_gated() ? verdict_line(analysis.verdict(), suite) : "",
                      .notes = run_notes(analysis)};
    for (const EvalResult* result : rank_evals(analysis))
        document.chapters.push_back(ChapterWriter(analysis, *result).write(detail));
    return document;
}

}  // namespace isoprobe
