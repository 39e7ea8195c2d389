#include "engine/report/document/slides.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/report/document/cause_slides.h"
#include "engine/report/document/comparison_report.h"
#include "engine/report/document/curve_data.h"
#include "engine/report/document/lane_data.h"
#include "engine/report/document/receipt_reports.h"
#include "engine/report/document/reply_text.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_examples = 6;
constexpr std::size_t examples_on_a_slide = 3;

const EvalResult& worst_eval(const Incident& incident) {
    return *std::ranges::max_element(incident.bad.analysis->evals, {}, [&](const EvalResult& each) {
        const EvalComparison* compared =
            incident.bad.baseline ? incident.bad.baseline->compared(each.eval) : nullptr;
        return std::pair(each.gate.verdict, compared != nullptr ? compared->verdict() : Verdict::None);
    });
}

std::string file_and_time(const Analysis& run) {
    return format_time(run.created_us, "%F %T UTC") +
           (run.suite->version.empty() ? "" : ", " + printable(run.suite->version, 20)) + " (" +
           std::filesystem::path(run.path).filename().string() + ")";
}

ReportSection summary_slide(const Incident& incident) {
    const Analysis& bad = *incident.bad.analysis;
    const Suite& suite = *bad.suite;
    const EvalResult& worst = worst_eval(incident);
    ReportSection slide{
        "Summary",
        printable(verdict_title(bad.verdict()) + ". " + agreement_sentence(suite, worst), 300),
        tone::of_verdict(bad.verdict()),
        {},
        route_rate_lanes(incident.bad, worst.eval, suite.evals[worst.eval].main_rate(), false)};
    for (const EvalResult& result : bad.evals) {
        const std::string reasons = result.gate.reasons.empty()
                                        ? agreement_sentence(suite, result) + " " + bound_sentence(result)
                                        : printable(join(result.gate.reasons, "; "), 500) + ".";
        slide.body.note(
            {suite.evals[result.eval].name + ": " + lower_case(verdict_title(result.gate.verdict)) + ". ",
             reasons, tone::of_verdict(result.gate.verdict), true});
    }
    if (const Baseline* good = incident.bad.baseline.get()) {
        const Verdict verdict = good->comparison().verdict();
        slide.body.note(
            {"Against the good run: ",
             lower_case(comparison_title(verdict)) +
                 (good->comparison().unmatched_evals.empty() ? "." : ", in the evals that both have."),
             tone::of_verdict(verdict), true});
        if (const Verdict own = good->analysis().verdict(); own > Verdict::Pass)
            slide.body.note(
                {"The good run is not good: ", lower_case(verdict_title(own)) + ".", tone::doubt});
    }
    slide.body.note({"Cause: ", cause_summary(incident), tone::ink, true});
    for (const std::string& note : run_notes(bad)) slide.body.remark(note);
    slide.body.remark("Bad run: " + file_and_time(bad));
    if (incident.bad.baseline)
        slide.body.paragraph().write("Good run: " + file_and_time(incident.bad.baseline->analysis()),
                                     {tone::muted});
    if (incident.texts == Texts::Hidden) slide.body.remark("Prompts and replies are left out.");
    return slide;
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

ReportSection changes_slide(const Incident& incident) {
    const Analysis& bad = *incident.bad.analysis;
    ReportSection slide{"What changed, and when", "There is no good run to compare with."};
    if (incident.history.entries.size() > 1)
        slide.chart = trend_curves(incident.history, *bad.suite, worst_eval(incident).eval);
    const Baseline* good = incident.bad.baseline.get();
    if (good == nullptr) {
        slide.body.remark(
            "Pick an earlier run of this function to see what changed, and how large it is against the "
            "noise.");
        return slide;
    }
    const std::vector<Change> changes = changes_between(incident);
    const std::string span =
        " between " + format_time(good->analysis().created_us) + " and " + format_time(bad.created_us) + ".";
    slide.headline = (changes.empty() ? "Nothing that the runs record changed"
                                      : counted(std::ssize(changes), "recorded thing") + " changed") +
                     span;
    if (good->analysis().created_us > bad.created_us)
        slide.body.note({"The good run is the later one.", "", tone::doubt});
    for (const Change& change : changes)
        slide.body.note({"• ", change.description + when_it_came(incident, change), tone::accent});
    const auto breach = std::ranges::find_if(incident.history.entries, [&](const HistoryEntry& entry) {
        return entry.breach && entry.created_us > good->analysis().created_us &&
               entry.created_us <= bad.created_us;
    });
    if (breach != incident.history.entries.end()) {
        slide.body.note({"The gate first failed ",
                         fmt::format("in run #{}, at {}.", breach - incident.history.entries.begin() + 1,
                                     format_time(breach->created_us)),
                         tone::bad, true});
    }
    slide.body.remark(changes.empty()
                          ? "A provider can change what it does not report."
                          : "A listed change came with the result; that alone does not show it caused it.");
    return slide;
}

ReportSection noise_slide(const Incident& incident, const EvalComparison& eval) {
    const Suite& suite = *incident.bad.analysis->suite;
    std::vector<std::string> worse;
    for (const RouteComparison& route : eval.routes) {
        if (route.verdict() == Verdict::Fail) worse.push_back(route.name);
    }
    ReportSection slide{
        "How large, against the noise" + (suite.evals.size() > 1 ? ": " + printable(eval.name, 30) : ""),
        worse.empty() ? comparison_title(eval.verdict()) + "."
                      : printable(list_in_words(worse) + " got worse by more than the noise explains.", 300),
        tone::of_verdict(eval.verdict()),
        {},
        comparison_lanes({eval}, suite)};
    std::vector<RouteComparison> routes = eval.routes;
    std::ranges::stable_sort(routes, std::greater{}, &RouteComparison::verdict);
    for (const RouteComparison& route : routes) {
        slide.body.paragraph(10).route(suite, route.route, {.bold = true});
        slide.body.write(": " + lower_case(comparison_title(route.verdict())) + ". ",
                         {tone::of_verdict(route.verdict()), true});
        slide.body.write(comparison_sentence(route) + ".");
    }
    slide.body.remark("Over " + counted(eval.shared_cases, "case") + " that both runs have. " +
                      coverage_sentence(eval));
    return slide;
}

void write_example(StyledText& text, const Incident& incident, const Example& example, std::size_t number) {
    const Suite& suite = *incident.bad.analysis->suite;
    const EvalResult& result = incident.bad.analysis->evals[example.eval];
    const Case& spec = suite.evals[example.eval].cases[example.case_index];
    const Variant& odd = result.cases[example.case_index].variants[example.odd];
    text.paragraph(16).write(
        "Case " + printable(spec.name, 30),
        {.colour = tone::accent, .bold = true, .link = "example:" + std::to_string(number)});
    write_question(text.write("  "), spec, 160);
    const std::string count = counted(example.usual.total, "reply", "replies") + ": ";
    const std::array<std::string, 3> sources{"Good run, " + count, "Also in this run, " + count,
                                             "Expected: "};
    text.paragraph(4).write(sources.at(static_cast<std::size_t>(example.source)), {tone::muted});
    text.write(start_of(example.usual.compared, 120), {.monospace = true});
    write_variant_heading(text.paragraph(4), suite, result, odd, example.odd);
    write_diff(text.write(":  "), example.usual, odd, true, 400);
}

void add_example_slides(const Incident& incident, Review& review) {
    if (review.examples.empty())
        review.slides.push_back(
            {"The worst examples",
             "No case has two outputs to set against each other, or none that got worse."});
    for (std::size_t number = 0; number < review.examples.size(); ++number) {
        if (number % examples_on_a_slide == 0) {
            review.slides.push_back({number == 0 ? "The worst examples" : "More examples",
                                     "A usual or right answer, and what came in its place."});
        }
        write_example(review.slides.back().body, incident, review.examples[number], number);
        if ((number + 1) % examples_on_a_slide == 0 || number + 1 == review.examples.size())
            review.slides.back().body.remark(
                "Struck text is from the first, and underlined text from the second.");
    }
}

/// From the worst to the best.
enum class Standing { Edited, Unsigned, Intact, Trusted };

Standing standing_of(const Verification& found) {
    if (found.receipts.empty() && found.problems.size() <= 1) return Standing::Unsigned;
    if (!found.intact()) return Standing::Edited;
    return found.trusted() ? Standing::Trusted : Standing::Intact;
}

ReportSection receipts_slide(const Incident& incident) {
    ReportSection slide{"Receipts"};
    Standing worst = Standing::Trusted;
    for (const auto& [role, found] : incident.receipts) {
        worst = std::min(worst, standing_of(found));
        if (standing_of(found) == Standing::Unsigned) {
            slide.body.note(
                {"? The " + role + ": ", "It is not signed, so nothing vouches for it.", tone::doubt, true});
            continue;
        }
        slide.body.note({(found.intact() ? "✓ The " : "✗ The ") + role + ": ",
                         intact_sentence(found) + " " + trust_sentence(found),
                         found.intact() ? tone::good : tone::bad, true});
        for (const Problem& problem : found.problems)
            slide.body.note({"", incident.texts == Texts::Hidden ? "A fault in its " + problem.kind + "."
                                                                 : problem.text + "."});
    }
    slide.body.remark("A receipt is the prober's word, not the provider's. Notes are not signed.");
    slide.tone =
        std::array{tone::bad, tone::doubt, tone::doubt, tone::good}.at(static_cast<std::size_t>(worst));
    slide.headline = std::array{"The evidence is NOT intact.", "Not all of the evidence is signed.",
                                "The evidence is intact, but not signed by a key you trust.",
                                "The evidence is intact, and signed by a key you trust."}
                         .at(static_cast<std::size_t>(worst));
    return slide;
}

ReportSection notes_slide(const Incident& incident) {
    ReportSection slide{"Notes", counted(std::ssize(incident.notes), "note") + "."};
    // A note may quote a prompt or a reply.
    if (incident.texts == Texts::Hidden && !incident.notes.empty())
        slide.body.remark("They are left out with the prompts and replies.");
    for (std::size_t index = 0; index < incident.notes.size() && incident.texts == Texts::Shown; ++index) {
        slide.body.paragraph(12).write(format_time(incident.notes[index].time_us), {tone::muted});
        slide.body.paragraph(2).write(start_of(incident.notes[index].text, 20'000));
    }
    return slide;
}

}  // namespace

Review review_of(const Incident& incident) {
    Review review{"Incident review: " + printable(incident.bad.analysis->suite->function, 60),
                  {summary_slide(incident), changes_slide(incident)},
                  worst_examples(incident.bad, most_examples)};
    if (const Baseline* good = incident.bad.baseline.get()) {
        for (const EvalComparison& eval : good->comparison().evals)
            review.slides.push_back(noise_slide(incident, eval));
    }
    std::ranges::move(cause_slides(incident), std::back_inserter(review.slides));
    add_example_slides(incident, review);
    review.slides.push_back(remedy_slide(incident));
    review.slides.push_back(receipts_slide(incident));
    if (!incident.notes.empty()) review.slides.push_back(notes_slide(incident));
    return review;
}

}  // namespace isoprobe
