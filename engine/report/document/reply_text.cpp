#include "engine/report/document/reply_text.h"

#include <algorithm>

#include "engine/analysis/variance/text_diff.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/report/document/evidence_wording.h"
#include "engine/report/document/wording.h"
#include "engine/scoring/answer.h"
#include "engine/workflows/baseline_run.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_variants_listed = 40;
/// Of all the variants of a case, so that laying them out never holds up the window.
constexpr std::size_t most_bytes_listed = 16'000;

/// Each value that is not a container with something in it, by its JSON Pointer.
std::map<std::string, std::string> leaves_of(const Json& value) {
    std::map<std::string, std::string> leaves;
    const Json flat = value.flatten();
    for (const auto& [path, leaf] : flat.items()) leaves[path] = dump(value.at(Json::json_pointer(path)));
    return leaves;
}

using FieldValues = std::map<std::string, std::array<std::string, 2>>;

/// Each field's value in both. Empty unless both are JSON objects or lists that differ as such.
FieldValues fields_side_by_side(const std::string& before, const std::string& after) {
    const Json old_value = try_parse_json(canonical_json(before).value_or("")).value_or(Json()),
               new_value = try_parse_json(canonical_json(after).value_or("")).value_or(Json());
    FieldValues fields;
    if (!old_value.is_structured() || !new_value.is_structured() || old_value == new_value) return fields;
    for (const auto& [path, leaf] : leaves_of(old_value)) fields[path][0] = leaf;
    for (const auto& [path, leaf] : leaves_of(new_value)) fields[path][1] = leaf;
    return fields;
}

/// JSON has few spaces, so its first word that differs may be most of it. False if they are not such JSON.
bool write_odd_fields(StyledText& text, const std::vector<Variant>& variants, std::size_t index,
                      std::size_t most_bytes) {
    constexpr int most_fields = 3;
    if (variants[index].compared.size() > most_bytes || !variants[index].tokens.empty()) return false;
    const FieldValues fields =
        fields_side_by_side(variants[0].compared, variants[std::max<std::size_t>(index, 1)].compared);
    if (fields.empty()) return false;
    text.write(variants[index].compared, {.monospace = true});
    int written = 0;
    for (const auto& [path, values] : fields) {
        if (index == 0 || values[0] == values[1] || ++written > most_fields) continue;
        text.paragraph().write(start_of(path, 80) + " is ", {tone::muted});
        text.write(values[1].empty() ? "absent" : start_of(values[1], 120),
                   {tone::ink, true, tone::mark, true});
        text.write(", and in A " + (values[0].empty() ? "absent" : start_of(values[0], 120)), {tone::muted});
    }
    return true;
}

void write_reply(StyledText& text, const std::vector<Variant>& variants, std::size_t index) {
    const std::string& reply = variants[index].compared;
    const std::size_t most_bytes = std::clamp<std::size_t>(most_bytes_listed / variants.size(), 300, 2000);
    text.paragraph(3);
    if (variants.size() == 1 || is_redacted(variants[index])) {
        text.write(reply.empty() ? "(no text)" : start_of(reply, most_bytes), {.monospace = true});
        return;
    }
    if (const auto& conflict = variants[index].conflict) {
        const std::size_t at = reply.find((*conflict)[1]);
        text.write(
            at == std::string::npos ? "" : end_of(std::string_view(reply).substr(0, at), most_bytes / 5),
            {.monospace = true});
        text.write(start_of((*conflict)[1], most_bytes), {tone::ink, true, tone::mark, true});
        text.paragraph().write(
            "The judge takes this to contradict A, which says: " + start_of((*conflict)[0], most_bytes),
            {tone::muted});
        return;
    }
    if (write_odd_fields(text, variants, index, most_bytes)) return;
    const Divergence divergence = first_divergence(variants[0], variants[std::max<std::size_t>(index, 1)]);
    write_marked(text, reply, divergence.offset, divergence.pieces[index == 0 ? 0 : 1], most_bytes);
    if (index == 0) return;
    // The logprobs are one reply's. Others with the same text may have come about in another way.
    const bool is_one_of_many = divergence.by_token && variants[index].total > 1;
    text.paragraph().write((is_one_of_many ? "Its first reply diverges from A " : "Diverges from A ") +
                               divergence_sentence(divergence),
                           {tone::muted});
    text.add_table({fork_table({0, {"in A", "in " + variant_label(index)}, {variants[0], variants[index]}})});
}

void write_vanished(StyledText& text, const Baseline& baseline, const EvalResult& result, int case_index) {
    const CaseResult* earlier = baseline.of_case(result.eval, case_index);
    const std::vector<Variant>& now = result.cases[case_index].variants;
    if (earlier == nullptr || now.empty() || !baseline.compares_alike(result.eval)) return;
    int listed = 0;
    for (const Variant& variant : earlier->variants) {
        if (std::ranges::count(now, variant.compared, &Variant::compared) > 0) continue;
        if (++listed > 3) return;
        text.note({"Only in the baseline: ", counted(variant.total, "reply", "replies"), tone::accent, true});
        text.paragraph(3).write(start_of(variant.compared, 400), {.monospace = true});
    }
}

/// A line for each field. False unless both are JSON objects or lists that differ as such.
bool write_json_diff(StyledText& text, const std::string& before, const std::string& after, bool only_changes,
                     std::size_t most_bytes) {
    const FieldValues fields = fields_side_by_side(before, after);
    if (fields.empty()) return false;
    std::size_t written = 0;
    for (const auto& [path, values] : fields) {
        const bool is_same = values[0] == values[1];
        if (is_same && only_changes) continue;
        if (written > most_bytes) {
            text.remark("They go on to differ.");
            break;
        }
        written += path.size() + std::min(values[0].size() + values[1].size(), most_bytes / 2);
        text.paragraph(2).write(
            start_of(path, 200) + "  ",
            {.colour = is_same ? tone::muted : tone::ink, .bold = !is_same, .monospace = true});
        text.write(start_of(values[0], most_bytes / 4),
                   is_same ? TextStyle{.colour = tone::muted, .monospace = true}
                           : TextStyle{.background = tone::removed, .monospace = true, .struck = true});
        if (!is_same)
            text.write(" ").write(start_of(values[1], most_bytes / 4),
                                  {.background = tone::added, .monospace = true, .underlined = true});
    }
    return true;
}

std::string shared_stretch(std::string_view shared, bool is_first, bool is_last, std::size_t context) {
    if (shared.size() <= 2 * context + 8) return std::string(shared);
    if (is_first == is_last) return start_of(shared, context) + "\n" + end_of(shared, context);
    return is_first ? end_of(shared, context) : start_of(shared, context);
}

/// The case's input, and the answer that it expects.
void write_question(StyledText& text, const Case& each, std::size_t most_bytes) {
    text.write(start_of(case_input(each), most_bytes));
    if (each.expected)
        text.write("   expected:\u00a0", {tone::muted})
            .write(start_of(*each.expected, most_bytes), {tone::muted});
}

/// Its letter, count and score, and the routes that gave it.
void write_variant_heading(StyledText& text, const Suite& suite, const EvalResult& result,
                           const Variant& variant, std::size_t index) {
    text.write(" " + variant_label(index) + " ", {tone::ink, true, tone::of_variant(index)});
    text.write(" " + counted(variant.total, "reply", "replies"),
               {.bold = true, .tip = "How many replies to this case had this output, over all routes."});
    if (variant.scored > 0) {
        const bool mixed = variant.passes > 0 && variant.passes < variant.scored;
        const std::string outcome = variant.passes > 0 ? " ✓\u00a0right" : " ✗\u00a0wrong";
        text.write(mixed ? " " + std::to_string(variant.passes) + " right" : outcome,
                   {variant.passes == variant.scored ? tone::good : tone::bad});
    }
    for (std::size_t column = 0; column < result.routes.size(); ++column) {
        if (variant.counts[column] == 0) continue;
        text.write("  ").route(suite, result.routes[column].route, {tone::muted});
        text.write("\u00a0×" + std::to_string(variant.counts[column]), {tone::muted});
    }
}

}  // namespace

const std::string& case_input(const Case& each) {
    const auto last = std::ranges::find(each.messages.rbegin(), each.messages.rend(), "user", &Message::role);
    return last == each.messages.rend() ? each.name : last->content;
}

void write_marked(StyledText& text, const std::string& reply, std::size_t offset, const std::string& piece,
                  std::size_t most_bytes) {
    const std::string_view whole = reply;
    text.write(end_of(whole.substr(0, offset), most_bytes / 5), {.colour = tone::muted, .monospace = true});
    text.write(piece.empty() ? "∎" : with_visible_space(start_of(piece, most_bytes)),
               {tone::ink, true, tone::mark, true});
    text.write(start_of(whole.substr(offset + piece.size()), most_bytes), {.monospace = true});
}

StyledText variants_text(const OpenedRun& run, int eval, int case_index) {
    const Suite& suite = *run.analysis->suite;
    const EvalResult& result = run.analysis->evals[eval];
    StyledText text;
    write_question(text, suite.evals[eval].cases[case_index], 400);
    const std::vector<Variant>& variants = result.cases[case_index].variants;
    for (std::size_t index = 0; index < std::min(variants.size(), most_variants_listed); ++index) {
        write_variant_heading(text.paragraph(11), suite, result, variants[index], index);
        if (const auto seen =
                run.baseline ? run.baseline->times_seen(eval, case_index, variants[index]) : std::nullopt)
            text.write(seen == 0 ? "  new" : "  baseline\u00a0×" + std::to_string(*seen),
                       {tone::accent, seen == 0});
        for (const char* link : {"diff", "raw"}) {
            if (is_redacted(variants[index]) || (index == 0 && std::string_view(link) == "diff")) continue;
            text.write("  ").write(link,
                                   {.colour = tone::accent, .link = link + (":" + std::to_string(index))});
        }
        write_reply(text, variants, index);
    }
    if (variants.empty()) text.remark("No replies.");
    if (variants.size() > most_variants_listed)
        text.remark(counted(std::ssize(variants) - most_variants_listed, "rarer variant") +
                    " can be seen under Diff and Requests.");
    if (run.baseline) write_vanished(text, *run.baseline, result, case_index);
    return text;
}

void write_diff(StyledText& text, const Variant& before, const Variant& after, bool only_changes,
                std::size_t most_bytes) {
    if (is_redacted(before) || is_redacted(after)) {
        text.write(
            before.compared == after.compared ? "The same, and redacted." : "They differ, and are redacted.",
            {tone::muted});
        return;
    }
    if (write_json_diff(text, before.compared, after.compared, only_changes, most_bytes)) return;
    const std::vector<DiffPiece> pieces = diff_words(before.compared, after.compared);
    std::size_t written = 0;
    for (const DiffPiece& piece : pieces) {
        if (written > most_bytes) return void(text.remark("They go on to differ."));
        const bool is_added = piece.kind == DiffPiece::Kind::Added;
        const std::string shown =
            piece.kind == DiffPiece::Kind::Same
                ? shared_stretch(piece.text, &piece == &pieces.front(), &piece == &pieces.back(),
                                 only_changes ? 24 : most_bytes / 4)
                : with_visible_space(start_of(piece.text, most_bytes / 4));
        written += shown.size() + 8;
        text.write(shown, piece.kind == DiffPiece::Kind::Same
                              ? TextStyle{.colour = tone::muted, .monospace = true}
                              : TextStyle{.background = is_added ? tone::added : tone::removed,
                                          .monospace = true,
                                          .struck = !is_added,
                                          .underlined = is_added});
    }
    if (before.compared == after.compared) text.remark("They are the same.");
}

}  // namespace isoprobe
