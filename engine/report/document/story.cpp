#include "engine/report/document/story.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "engine/analysis/audit/audit_gate.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/report/document/audit_report.h"
#include "engine/report/document/comparison_report.h"
#include "engine/report/document/lane_data.h"
#include "engine/report/document/reply_text.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_routes_on_a_slide = 5;
constexpr std::size_t most_changes_on_a_slide = 5;
constexpr std::size_t longest_whole_answer = 70;

std::string file_and_time(const Analysis& run) {
    return format_time(run.created_us, "%F %T UTC") +
           (run.suite->version.empty() ? "" : ", " + printable(run.suite->version, 20)) + " (" +
           std::filesystem::path(run.path).filename().string() + ")";
}

LaneData first_lanes(LaneData data) {
    if (data.lanes.size() <= most_routes_on_a_slide) return data;
    data.caption =
        fmt::format("The worst {} of {} routes. {}", most_routes_on_a_slide, data.lanes.size(), data.caption);
    data.lanes.resize(most_routes_on_a_slide);
    return data;
}

/// Over all evals, each once.
std::vector<Change> changes_between(const Baseline& good, const Suite& now) {
    std::vector<Change> changes;
    if (const std::string& was = good.analysis().suite->function; was != now.function)
        changes.push_back({"function", "function: " + was + " → " + now.function});
    for (const std::string& eval : good.comparison().unmatched_evals)
        changes.push_back({"eval", (std::ranges::count(now.evals, eval, &Eval::name) > 0 ? "new eval: "
                                                                                         : "removed eval: ") +
                                       eval});
    for (const EvalComparison& eval : good.comparison().evals) {
        for (const Change& change : eval.changes) {
            if (std::ranges::count(changes, change) == 0) changes.push_back(change);
        }
    }
    return changes;
}

/// Where the runs between the two show when a change came, that is said.
std::string when_it_came(const Incident& incident, const Change& change) {
    const std::int64_t good = incident.bad.baseline->analysis().created_us;
    for (const HistoryEntry& entry : incident.history.entries) {
        if (entry.created_us > good && entry.created_us < incident.bad.analysis->created_us &&
            std::ranges::count(entry.changes, change) > 0)
            return " (first seen " + format_time(entry.created_us) + ")";
    }
    return "";
}

void write_changes(const Story& story, const Baseline& good, StyledText& text) {
    std::vector<Change> changes = changes_between(good, story.suite);
    // A gate cannot move a reply.
    if (!story.troubled.empty() && story.troubled[0].ranked.before)
        std::erase_if(changes, [](const Change& change) { return change.kind == "gate"; });
    std::erase_if(changes, [&](const Change& change) {
        return !story.troubled.empty() &&

               std::ranges::none_of(story.troubled, [&](const TroubledRoute& each) {
                   return change.reaches(story.suite.routes[each.ranked.route->route].name);
               });
    });
    text.note(
        {changes.empty() ? "Nothing that the runs record has changed" : "What changed since the good run",
         changes.empty() && !story.troubled.empty() ? " on those routes." : "", tone::ink, true});
    for (const Change& change : std::span(changes).first(std::min(changes.size(), most_changes_on_a_slide)))
        text.note(
            {"• ", printable(change.description, 150) + when_it_came(story.incident, change), tone::accent});
    if (changes.size() > most_changes_on_a_slide)
        text.note({"• ",
                   counted(std::ssize(changes) - most_changes_on_a_slide, "more change") + ", under History",
                   tone::accent});
    const auto breach = std::ranges::find_if(story.incident.history.entries, [&](const HistoryEntry& entry) {
        return entry.breach && entry.created_us > good.analysis().created_us &&
               entry.created_us < story.bad.created_us;
    });
    if (breach != story.incident.history.entries.end())
        text.note({"The gate first failed ", "at " + format_time(breach->created_us) + ".", tone::bad, true});
    if (good.analysis().created_us > story.bad.created_us)
        text.note({"The good run is the later one.", "", tone::doubt, true});
    if (const Verdict own = good.analysis().verdict(); own > Verdict::Pass)
        text.note({"The good run is not good: ", lower_case(verdict_title(own)) + ".", tone::doubt, true});
}

void write_losses(const RouteResult& route, StyledText& text) {
    constexpr int most_losses = 3;
    int written = 0;
    const auto write = [&](const std::string& name, Metric now, Metric was) {
        const bool has_lost = now && (was ? *was - *now >= 0.1 : *now <= 0.7);
        if (has_lost && ++written <= most_losses)
            text.note({"• ",
                       name + ": " + round_percent(now) + (was ? ", and was " + round_percent(was) : ""),
                       tone::accent});
    };
    for (const FieldResult& field : route.fields)
        write("field " + printable(field.path, 40), field.agreement, field.baseline);
    for (const Slice& group : route.groups)
        write("group " + in_quotes(group.name, 40), group.rate(), group.baseline);
    for (const Slice& label : route.labels)
        write("label " + in_quotes(label.name, 40), label.rate(), label.baseline);
}

std::string in_eval(const Story& story, const EvalResult& result) {
    return story.bad.evals.size() == 1 ? ""
                                       : "In " + printable(story.suite.evals[result.eval].name, 30) + ", ";
}

std::string size_headline(const TroubledRoute& worst) {
    const RouteResult& route = *worst.ranked.route;
    const Rate& rate = route.rate(worst.ranked.kind);
    if (worst.ranked.before)
        return fmt::format("{} lost {:.3g} points, which is more than the noise explains.", worst.name,
                           std::round(1000 * worst.ranked.shortfall) / 10);
    if (worst.ranked.shortfall > 0 && !rate.per_rollout.empty())
        return fmt::format(
            "{} of the {} rollouts of {} are under its gate.",
            std::ranges::count_if(rate.per_rollout, [&](double each) { return each < rate.gate; }),
            rate.per_rollout.size(), worst.name);
    if (worst.ranked.trouble == Trouble::Failed)
        return fmt::format("{} is at {} over all its cases.", worst.name, round_percent(rate.mean));
    if (worst.ranked.trouble == Trouble::Unchecked)
        return fmt::format("{} gave {} of {} replies.", worst.name, route.ok, route.planned);
    return fmt::format("{} of the replies of {} are not the usual one.",
                       round_percent(route.attribution.unusual), worst.name);
}

void write_answers(StyledText& text, const Story& story, const Example& example) {
    const bool is_scored = story.suite.evals[example.eval].is_scored();
    const auto fits_a_line = [](std::string_view reply) {
        return character_count(reply) <= longest_whole_answer && trim(reply).find('\n') == std::string::npos;
    };
    const bool is_short = fits_a_line(example.before) && fits_a_line(example.after);
    const Divergence divergence =
        first_divergence({example.before, example.before}, {example.after, example.after});
    const auto write = [&](std::size_t side, const std::string& reply, Tone ground) {
        if (!is_short) return write_marked(text, reply, divergence.offset, divergence.pieces.at(side), 160);
        const bool differs_in_space = trim(example.before) == trim(example.after);
        text.write(
            "\u00a0" +
                (reply.empty() ? "(nothing)" : (differs_in_space ? with_visible_space(reply) : reply)) +
                "\u00a0",
            {tone::ink, true, ground, true});
    };
    const std::array<std::string, 3> sources{
        "Before: ", is_scored ? "Elsewhere: " : "Usually: ", "Expected: "};
    text.paragraph(4).write((example.field.empty() ? "" : printable(example.field, 60) + "   ") +
                                sources.at(static_cast<std::size_t>(example.source)),
                            {tone::muted});
    write(0, example.before, tone::of_variant(0));
    (is_short ? text.write("   →   ", {tone::muted}) : text.paragraph(4)).write("Now: ", {tone::muted});
    write(1, example.after, tone::removed);
    text.write(fmt::format("   {} of {} missed", counted(example.count, "reply", "replies"),
                           printable(example.backend.empty() ? story.suite.routes[example.route].name
                                                             : example.backend,
                                     40)),
               {tone::muted});
}

}  // namespace

Story::Story(const Incident& reviewed)
    : incident(reviewed), bad(*reviewed.bad.analysis), suite(*bad.suite), worst(worst_eval(bad)) {
    for (const EvalResult* each : rank_evals(bad)) {
        const EvalResult& result = *each;
        for (const RankedRoute& ranked : rank_routes(suite, result)) {
            if (ranked.trouble == Trouble::None) continue;
            troubled.push_back(
                {&result, ranked,
                 printable(suite.routes[ranked.route->route].name, 40) +
                     (bad.evals.size() > 1 ? " (in " + printable(suite.evals[result.eval].name, 30) + ")"
                                           : "")});
        }
    }
    std::ranges::stable_sort(troubled, std::greater{},
                             [](const TroubledRoute& each) { return each.ranked.trouble; });
    // What merely varies is no part of an incident in which a check broke.
    if (!troubled.empty() && troubled[0].ranked.trouble > Trouble::Differs)
        std::erase_if(troubled,
                      [](const TroubledRoute& each) { return each.ranked.trouble == Trouble::Differs; });
}

ReportSection what_happened_slide(const Story& story) {
    const Headline headline = headline_of(story.suite, story.worst);
    ReportSection slide{"What happened",
                        verdict_line(story.bad.verdict(), story.suite) + ". " + headline.finding,
                        tone::of_verdict(story.bad.verdict()),
                        {},
                        first_lanes(route_rate_lanes(story.incident.bad, story.worst.eval,
                                                     story.suite.evals[story.worst.eval].main_rate()))};
    if (is_gated_by_audit(story.worst)) slide.chart = {};  // no rate decided it
    slide.body.add_paragraph(headline.others);
    for (const EvalResult& result : story.bad.evals) {
        if (story.bad.evals.size() == 1) break;
        slide.body.note(
            {story.suite.evals[result.eval].name + ": " + lower_case(verdict_title(result.gate.verdict)) +
                 ". ",
             &result == &story.worst ? "It is the one shown here." : headline_of(story.suite, result).finding,
             tone::of_verdict(result.gate.verdict), true});
    }
    const Baseline* good = story.incident.bad.baseline.get();
    if (good != nullptr) write_changes(story, *good, slide.body);
    for (const std::string& note : run_notes(story.bad)) slide.body.remark(printable(note, 160));
    slide.body.remark("Bad run: " + file_and_time(story.bad));
    if (good != nullptr)
        slide.body.paragraph().write("Good run: " + file_and_time(good->analysis()), {tone::muted});
    if (story.incident.texts == Texts::Hidden) slide.body.remark("Prompts and replies are left out.");
    return slide;
}

ReportSection how_large_slide(const Story& story) {
    if (is_gated_by_audit(story.worst)) return audit_slide(*story.worst.audit);
    const EvalResult& result = story.troubled.empty() ? story.worst : *story.troubled[0].result;
    RateKind kind = story.suite.evals[result.eval].main_rate();
    if (!story.troubled.empty()) {
        const RankedRoute& worst = story.troubled[0].ranked;
        kind = worst.trouble == Trouble::Failed || worst.trouble == Trouble::Unchecked ? worst.kind
                                                                                       : RateKind::Agreement;
    }
    LaneData chart =
        first_lanes(distribution_lanes(story.incident.bad, result.eval, Distribution::RolloutRates, kind));
    for (Lane& lane : chart.lanes) lane.extra_lines = 0;
    ReportSection slide{
        "How large",
        story.troubled.empty() ? "No route stands out from its noise." : size_headline(story.troubled[0]),
        tone::ink,
        {},
        chart};
    for (const TroubledRoute& each :
         std::span(story.troubled).first(std::min(story.troubled.size(), most_routes_on_a_slide))) {
        slide.body.paragraph(12)
            .write(in_eval(story, *each.result), {tone::muted})
            .write(trouble_sentence(story.suite, *each.result, each.ranked), {.bold = true});
        if (const auto& against = each.ranked.route->against_baseline;
            against && !against->cases.empty() && each.ranked.before)
            slide.body.write(
                fmt::format(" {} of its {} cases got worse.", against->cases.size(), against->after.cases));
        if (each.ranked.trouble == Trouble::Failed && &each == story.troubled.data())
            write_losses(*each.ranked.route, slide.body);
    }
    if (story.troubled.size() > most_routes_on_a_slide)
        slide.body.remark(counted(std::ssize(story.troubled) - most_routes_on_a_slide, "more route") +
                          " had trouble.");
    if (const std::string healthy = healthy_sentence(story.suite, rank_routes(story.suite, result));
        !healthy.empty())
        slide.body.add_paragraph(in_eval(story, result) + healthy);
    if (const Baseline* good = story.incident.bad.baseline.get();
        good != nullptr && good->compared(result.eval) != nullptr)
        slide.body.remark(coverage_sentence(*good->compared(result.eval)));
    slide.body.remark("A rollout is one pass over all " + counted(std::ssize(result.cases), "case") + ".");
    return slide;
}

ReportSection examples_slide(const Story& story, const std::vector<Example>& examples) {
    const TroubledRoute& worst = story.troubled.at(0);
    const bool are_wrong = worst.ranked.trouble == Trouble::Failed && worst.ranked.kind == RateKind::PassRate;
    const bool have_past = std::ranges::all_of(
        examples, [](const Example& each) { return each.source == Example::Source::Baseline; });
    const std::array<std::string, 4> what{"gave other answers than usual", "changed these answers",
                                          "gets these wrong",
                                          "now gets these wrong, which were right before"};
    ReportSection slide{
        "Examples", worst.name + " " + what.at(2 * std::size_t{are_wrong} + std::size_t{have_past}) + "."};
    for (std::size_t number = 0; number < examples.size(); ++number) {
        const Case& spec = story.suite.evals[examples[number].eval].cases[examples[number].case_index];
        slide.body.paragraph(16).write(
            "Case " + printable(spec.name, 30),
            {.colour = tone::accent, .bold = true, .link = "example:" + std::to_string(number)});
        slide.body.write("  " + printable(case_input(spec), 140));
        write_answers(slide.body, story, examples[number]);
    }
    return slide;
}

}  // namespace isoprobe
