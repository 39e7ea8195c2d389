#include "widgets/pages/variants_view.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/report/evidence_wording.h"
#include "engine/report/wording.h"
#include "widgets/models/cases_model.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_variants_listed = 100;
constexpr std::size_t bytes_before_mark = 400;
constexpr std::size_t bytes_after_mark = 2000;

std::string start_of(std::string_view text, std::size_t bytes) {
    return text.size() <= bytes ? std::string(text)
                                : std::string(text.substr(0, character_start(text, bytes))) + "…";
}

std::string end_of(std::string_view text, std::size_t bytes) {
    return text.size() <= bytes ? std::string(text)
                                : "…" + std::string(text.substr(character_start(text, text.size() - bytes)));
}

}  // namespace

void VariantsView::write_counts(const Suite& suite, const EvalResult& result, const Variant& variant) {
    write(" " + counted(variant.total, "reply", "replies"), {.bold = true});
    if (variant.scored > 0) {
        const bool mixed = variant.passes > 0 && variant.passes < variant.scored;
        const std::string outcome = variant.passes > 0 ? " ✓ right" : " ✗ wrong";
        write(mixed ? " " + std::to_string(variant.passes) + " right" : outcome,
              {variant.passes == variant.scored ? theme::good : theme::bad});
    }
    for (std::size_t column = 0; column < result.routes.size(); ++column) {
        if (variant.counts[column] == 0) continue;
        const int route = result.routes[column].route;
        write("  ●\u00a0", {theme::route_colour(route)});
        // A word joiner keeps a name from wrapping at its hyphen.
        write(replace_all(suite.routes[route].name, "-", "-\u2060") + "\u00a0×" +
                  std::to_string(variant.counts[column]),
              {theme::muted});
    }
}

void VariantsView::write_marked(const std::string& text, std::size_t offset, const std::string& piece) {
    write(end_of(std::string_view(text).substr(0, offset), bytes_before_mark),
          {.colour = theme::muted, .monospace = true});
    // White space may be the whole difference, so it is made visible here.
    const std::string visible = replace_all(replace_all(piece, " ", "·"), "\n", "↵\n");
    write(piece.empty() ? "∎" : visible, {theme::ink, true, theme::mark, true});
    write(start_of(std::string_view(text).substr(offset + piece.size()), bytes_after_mark),
          {.monospace = true});
}

void VariantsView::write_variant(const std::vector<Variant>& variants, std::size_t index) {
    const std::string& text = variants[index].compared;
    paragraph(3);
    if (variants.size() == 1)
        return write(text.empty() ? "(no text)" : start_of(text, bytes_after_mark), {.monospace = true});
    const Parting parting = first_parting(variants[0], variants[std::max<std::size_t>(index, 1)]);
    write_marked(text, parting.offset, parting.pieces[index == 0 ? 0 : 1]);
    if (index == 0) return;
    paragraph();
    write("Parts from A " + parting_sentence(parting), {theme::muted});
    const Table logprobs =
        fork_table({0, {"in A", "in " + variant_label(index)}, {variants[0], variants[index]}});
    if (logprobs.empty()) return;
    paragraph(2);
    write(trim(format_table(logprobs, 0)), {.colour = theme::muted, .monospace = true});
}

void VariantsView::show_case(const Suite& suite, const EvalResult& result, int case_index) {
    if (case_index < 0) {
        write("Select a case to see its variants.", {theme::muted});
        return commit();
    }
    const Case& spec = suite.evals[result.eval].cases[case_index];
    write(start_of(case_input(spec), bytes_before_mark), {});
    if (spec.expected) write("   expected: " + start_of(*spec.expected, bytes_before_mark), {theme::muted});
    const std::vector<Variant>& variants = result.cases[case_index].variants;
    for (std::size_t index = 0; index < std::min(variants.size(), most_variants_listed); ++index) {
        paragraph(11);
        write(" " + variant_label(index) + " ", {theme::ink, true, theme::variant_colour(index)});
        write_counts(suite, result, variants[index]);
        write_variant(variants, index);
    }
    if (variants.empty() || variants.size() > most_variants_listed) {
        paragraph(11);
        write(variants.empty() ? "No replies." : "The rarer variants are in `isoprobe report --json`.",
              {theme::muted});
    }
    commit();
}

}  // namespace isoprobe
