#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/report/document/evidence_wording.h"
#include "engine/report/document/tables.h"
#include "engine/report/document/wording.h"
#include "engine/report/formats/ci_reports.h"

namespace isoprobe {
namespace {

/// One line in which nothing is markup, a link, a mention or an emoji code.
std::string markdown_text(std::string_view text) {
    const std::string line = printable(text, 2000);
    std::string escaped;
    for (std::size_t i = 0; i < line.size(); ++i) {
        const char byte = line[i];
        if (byte == '<' || byte == '>' || byte == '&') {
            escaped += byte == '<' ? "&lt;" : (byte == '>' ? "&gt;" : "&amp;");
            continue;
        }
        if (std::string_view("\\`*_[]|#~$!").find(byte) != std::string_view::npos ||
            (i == 0 && (byte == '-' || byte == '+' || byte == '=')))
            escaped += '\\';
        escaped += byte;
        // Hosts link these even when they are escaped; a word joiner after the mark stops that.
        const bool joins_on = i + 1 < line.size() && line[i + 1] != ' ';
        if (joins_on && (byte == '@' || byte == ':' || byte == '#' || escaped.ends_with("www.")))
            escaped += "&#8288;";
    }
    return escaped;
}

std::string markdown_table(const Table& table) {
    std::string text;
    for (const std::vector<std::string>& row : table) {
        for (const std::string& cell : row) text += "| " + markdown_text(cell) + " ";
        text += "|\n";
        if (&row != table.data()) continue;
        for (std::size_t column = 0; column < row.size(); ++column) text += "|---";
        text += "|\n";
    }
    return text + "\n";
}

std::string bullets(const std::vector<std::string>& lines) {
    std::string text;
    for (const std::string& line : lines) text += "- " + markdown_text(line) + "\n";
    return text.empty() ? text : text + "\n";
}

std::string markdown_variants(const Suite& suite, const EvalResult& result) {
    Table table{{"case", "variant", "routes"}};
    for (const std::size_t index : most_split_cases(result, 5)) {
        const std::vector<Variant>& variants = result.cases[index].variants;
        for (std::size_t variant = 0; variant < std::min<std::size_t>(4, variants.size()); ++variant) {
            table.push_back({suite.evals[result.eval].cases[index].name, variant_summary(variants, variant),
                             variant_counts(suite, result, variants[variant])});
        }
    }
    return table.size() == 1 ? "" : markdown_table(table);
}

std::string markdown_findings(const Suite& suite, const EvalResult& result) {
    const Eval& eval = suite.evals[result.eval];
    std::vector<std::string> lines;
    for (const Cause& cause : result.causes) {
        lines.push_back(fmt::format("{}. {} {}{}", cause_heading(suite, cause), cause.evidence,
                                    cause.detail.fork ? fork_sentence(eval, *cause.detail.fork) + " " : "",
                                    cause.remedy));
    }
    for (const KernelTrace& trace : result.traces)
        lines.push_back(suite.routes[trace.route].name + ". " + trace_sentence(eval, trace));
    lines.insert(lines.end(),
                 {cleared_sentence(suite, result), disagreement_sentence(result), audit_sentence(result)});
    std::erase(lines, "");
    if (result.experiments.empty()) return bullets(lines);
    return bullets(lines) + markdown_table(experiment_table(suite, result)) +
           bullets(untested_sentences(suite, result));
}

std::string markdown_eval(const Suite& suite, const EvalResult& result) {
    const Eval& eval = suite.evals[result.eval];
    std::string text = fmt::format("## {}: {}\n\n{}\n\n", markdown_text(eval.name),
                                   verdict_line(result.gate.verdict, suite, result.eval),
                                   markdown_text(agreement_sentence(suite, result)));
    text += bullets(result.gate.reasons);
    if (eval.is_scored()) text += markdown_table(pass_rate_table(suite, result));
    text += markdown_table(agreement_table(suite, result));
    text += markdown_findings(suite, result) + markdown_variants(suite, result);
    std::vector<std::string> lines = eval_notes(suite, result);
    if (const std::string bound = bound_sentence(result); !bound.empty()) lines.push_back(bound);
    return text + bullets(lines);
}

}  // namespace

std::string markdown_report(const Analysis& analysis) {
    const Suite& suite = *analysis.suite;
    std::string text = fmt::format("# {}: {}\n\n", markdown_text(trim(suite.function + " " + suite.version)),
                                   verdict_line(analysis.verdict(), suite)) +
                       bullets(run_notes(analysis));
    for (const EvalResult& result : analysis.evals) text += markdown_eval(suite, result);
    return text;
}

}  // namespace isoprobe
