#include "engine/report/document/slides.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/report/document/changes_report.h"
#include "engine/report/document/receipt_reports.h"
#include "engine/report/document/story.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_examples = 4;

/// From the worst to the best.
enum class Standing { Edited, Unsigned, Intact, Trusted };

Standing standing_of(const RunReceipts& run) {
    const Verification& found = run.verification;
    if (found.receipts.empty() && found.problems.size() <= 1) return Standing::Unsigned;
    if (!found.intact()) return Standing::Edited;
    return found.trusted() ? Standing::Trusted : Standing::Intact;
}

ReportSection edited_evidence_slide(const Incident& incident) {
    ReportSection slide{"Receipts", "The evidence is NOT intact.", tone::bad};
    for (const RunReceipts& run : incident.receipts) {
        if (standing_of(run) != Standing::Edited) continue;
        slide.body.note({"✗ The " + run.role + ": ", intact_sentence(run.verification), tone::bad, true});
        for (const Problem& problem : run.verification.problems)
            slide.body.note({"", incident.texts == Texts::Hidden ? "A fault in its " + problem.kind + "."
                                                                 : problem.text + "."});
    }
    return slide;
}

/// They get a line on the last slide, unless they show an edit.
void add_receipts(const Incident& incident, std::vector<Slide>& slides) {
    StyledText& last = slides.back().content.body;
    if (incident.receipts.empty()) return void(last.remark("The receipts are being checked."));
    const Standing worst = standing_of(
        std::ranges::min(incident.receipts, {}, [](const RunReceipts& run) { return standing_of(run); }));
    if (worst == Standing::Edited) {
        slides[0].content.body.note(
            {"The evidence is NOT intact. ", "A run was changed after it was signed.", tone::bad, true});
        return slides.push_back({"receipts", edited_evidence_slide(incident)});
    }
    last.remark(std::array{"", "Not all of the evidence is signed.",
                           "The evidence is intact, and signed by a key that you have not chosen to trust.",
                           "The evidence is intact, and signed by a key you trust."}
                    .at(static_cast<std::size_t>(worst)));
}

ReportSection notes_slide(const Incident& incident) {
    ReportSection slide{"Notes", counted(std::ssize(incident.notes), "note") + "."};
    // A note may quote a prompt or a reply.
    if (incident.texts == Texts::Hidden) slide.body.remark("They are left out with the prompts and replies.");
    for (std::size_t index = 0; index < incident.notes.size() && incident.texts == Texts::Shown; ++index) {
        slide.body.paragraph(12).write(format_time(incident.notes[index].time_us), {tone::muted});
        slide.body.paragraph(2).write(start_of(incident.notes[index].text, 20'000));
    }
    return slide;
}

/// Its first line is the headline.
ReportSection conclusion_from(const std::string& text) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    ReportSection slide{"Conclusion", text.substr(0, end), tone::accent};
    slide.body.add_paragraph(start_of(
        trim(std::string_view(text).substr(character_count(slide.headline) > 200 ? 0 : end)), 20'000));
    slide.headline = printable(slide.headline, 200);
    slide.body.remark("This is the presenter's conclusion, and no measurement.");
    return slide;
}

void apply_edit(const SlideEdit& edit, Texts texts, Slide& slide) {
    slide.hidden = edit.hidden;
    if (texts == Texts::Hidden) return;  // the presenter may have quoted a prompt or a reply
    if (!edit.title.empty()) slide.content.title = printable(edit.title, 200);
    if (edit.text.empty() || slide.id == conclusion_slide) return;
    StyledText added;
    added.note({"Presenter: ", start_of(edit.text, 20'000), tone::accent});
    slide.content.body.blocks.insert(slide.content.body.blocks.begin(), added.blocks[0]);
}

/// A slide that the presenter has never placed follows the one that it would have followed.
void apply_edits(const Incident& incident, std::vector<Slide>& slides) {
    std::map<std::string, std::ptrdiff_t> places;
    std::ptrdiff_t place = -1;
    const auto conclusion = std::ranges::find(incident.edits, conclusion_slide, &SlideEdit::slide);
    if (conclusion != incident.edits.end() && !conclusion->text.empty() && incident.texts == Texts::Shown)
        slides.insert(slides.begin(), {conclusion_slide, conclusion_from(conclusion->text)});
    for (Slide& slide : slides) {
        if (const auto edit = std::ranges::find(incident.edits, slide.id, &SlideEdit::slide);
            edit != incident.edits.end()) {
            apply_edit(*edit, incident.texts, slide);
            place = edit - incident.edits.begin();
        }
        places[slide.id] = place;
    }
    std::ranges::stable_sort(slides, {}, [&](const Slide& slide) { return places[slide.id]; });
    // What was edited after its signing is said whatever the presenter hides, and some slide is always left.
    for (Slide& slide : slides) slide.hidden = slide.hidden && slide.id != "receipts";
    if (std::ranges::all_of(slides, &Slide::hidden)) slides[0].hidden = false;
}

ReportSection when_slide(const Story& story) {
    constexpr std::size_t most_changes = 4;
    // Those up to the bad run come first, the latest of them in the headline.
    std::vector<DatedChange> changes = story.incident.history.over_time.changes;
    const auto next = std::ranges::find_if(story.incident.history.entries, [&](const HistoryEntry& entry) {
        return entry.created_us > story.bad.created_us;
    });
    const std::int64_t end = next == story.incident.history.entries.end() ? INT64_MAX : next->created_us;
    std::ranges::stable_sort(changes, std::greater{}, [&](const DatedChange& change) {
        return std::tuple(change.time < end,
                          !story.troubled.empty() &&
                              change.route == story.suite.routes[story.troubled[0].ranked.route->route].name,
                          change.time);
    });
    const CurveData chart = timeline_curves(story.incident.history, story.suite, story.worst.eval);
    ReportSection slide{"When", dated_change_sentence(changes[0]), tone::ink, {}, chart};
    slide.body.add_paragraph(changes[0].evidence);
    for (std::size_t number = 1; number < std::min(changes.size(), most_changes); ++number)
        slide.body.add_paragraph(dated_change_sentence(changes[number]));
    if (changes.size() > most_changes)
        slide.body.remark("`isoprobe changes` lists all " + std::to_string(changes.size()) + ".");
    return slide;
}

}  // namespace

std::vector<ReportSection> Review::shown_slides() const {
    std::vector<ReportSection> shown;
    for (const Slide& slide : slides) {
        if (!slide.hidden) shown.push_back(slide.content);
    }
    return shown;
}

Review review_of(const Incident& incident) {
    const Story story(incident);
    Review review{"Incident review: " + printable(story.suite.function, 60),
                  {{"what happened", what_happened_slide(story)}, {"how large", how_large_slide(story)}}};
    if (!incident.history.over_time.changes.empty()) review.slides.push_back({"when", when_slide(story)});
    std::ranges::move(why_slides(story), std::back_inserter(review.slides));
    if (!story.troubled.empty() && story.troubled[0].ranked.trouble != Trouble::Unchecked &&
        !story.bad.design.is_audit())
        review.examples =
            examples_of(incident.bad, *story.troubled[0].result, story.troubled[0].ranked, most_examples);
    if (!review.examples.empty())
        review.slides.push_back({"examples", examples_slide(story, review.examples)});
    review.slides.push_back({"what to do", what_to_do_slide(story)});
    add_receipts(incident, review.slides);
    if (!incident.notes.empty()) review.slides.push_back({"notes", notes_slide(incident)});
    apply_edits(incident, review.slides);
    return review;
}

}  // namespace isoprobe
