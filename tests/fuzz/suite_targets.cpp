#include <algorithm>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/text_decoder.h"
#include "engine/base/time.h"
#include "engine/providers/protocol.h"
#include "engine/scoring/scorer.h"
#include "engine/store/format.h"
#include "engine/suite/budget_edit.h"
#include "engine/suite/suite_file.h"
#include "engine/suite/text_template.h"
#include "tests/fuzz/target.h"

namespace isoprobe::fuzz {
namespace {

std::string as_json_lines(const Dataset& dataset) {
    std::string lines;
    for (const Row& row : dataset.rows) lines += row_as_json(row) + "\n";
    return lines;
}

/// A refusal of what was just accepted in another form is a find.
std::string reread(const std::string& name, const std::string& text) try {
    return as_json_lines(parse_dataset({name, text}));
} catch (const InputError& error) {
    return error.what();
}

bool fuzz_text(std::string_view input) {
    const std::string repaired = repair_utf8(input);
    require(valid_utf8_length(repaired) == repaired.size(), "repaired text is UTF-8");
    require(valid_utf8_length(input) < input.size() || repaired == input, "repair leaves UTF-8 alone");
    require(is_safe_to_print(printable(input)), "printable text is safe to print");
    if (const auto time = parse_time(input); time > 0 && time < 250'000'000'000'000'000)
        require(parse_time(format_time(*time, "%FT%TZ")) == *time - *time % 1'000'000, "a time reads back");
    const std::string text = decode_text(input, "text");
    require(valid_utf8_length(text) == text.size(), "decoded text is UTF-8");
    return true;
}

bool fuzz_csv(std::string_view input) {
    const Dataset dataset = parse_dataset({"d.csv", decode_text(input, "d.csv")}, {"text", "label"});
    if (dataset.columns.empty()) return true;
    // A first column keeps rows from being blank. Its value is no column's name, or a row could be the
    // header.
    std::string filler = "0";
    while (std::ranges::count(dataset.columns, filler) > 0) filler += '0';
    std::string csv = "sep=,\n";
    const auto add = [&](const std::string& field) { csv += ",\"" + replace_all(field, "\"", "\"\"") + '"'; };
    std::ranges::for_each(dataset.columns, add);
    for (const Row& row : dataset.rows) {
        csv += "\n" + filler;
        for (const std::string& column : dataset.columns) add(row.cells.at(column).text);
    }
    require(reread("d.csv", csv) == as_json_lines(dataset), "rows written as CSV read back");
    return true;
}

bool fuzz_json_dataset(std::string_view input, const char* name) {
    const Dataset dataset = parse_dataset({name, decode_text(input, name)});
    require(std::ranges::is_sorted(dataset.rows, {}, &Row::line), "rows keep their order");
    const std::string lines = as_json_lines(dataset);
    require(reread("d.jsonl", lines) == lines, "rows written as JSON Lines read back");
    require(reread("d.json", "[" + replace_all(trim(lines), "\n", ",") + "]") == lines,
            "rows written as a list read back");
    return true;
}

bool fuzz_archive(std::string_view input) {
    for (const NamedFile& file : read_unpacked(scratch_file("logs.tar", input)))
        require(is_safe_to_print(file.name), "a member's name is safe to print");
    return true;
}

bool fuzz_template(std::string_view input) {
    const std::string text = repair_utf8(input);
    const TextTemplate parsed(text);
    std::vector<std::string> spelled;
    for (const std::string& name : parsed.variables()) spelled.push_back("{{" + name + "}}");
    const std::string again = parsed.fill(spelled);
    require(TextTemplate(again).variables() == parsed.variables(), "a template spelled again is the same");
    require(again == text || again.size() < text.size(), "only the space inside braces is lost");
    return !spelled.empty();
}

/// Its lines are the scorer's type, its option, the rule to extract by, the expected value and the reply.
bool fuzz_scorer(std::string_view input) try {
    const std::string text = repair_utf8(input);
    std::string_view rest = text;
    Eval eval;
    Scorer& scorer = eval.scorer;
    const std::string_view type = take_part(rest);
    if ((!set_scorer_type(scorer, type) && type != "assertions") || is_deferred(scorer)) return false;
    scorer.schema = scorer.field = take_part(rest);
    scorer.any_expected = scorer.field == "any";
    scorer.ignore_case = scorer.field == "i";
    eval.extract = take_part(rest);
    const Case each{.expected = std::string(take_part(rest))};
    const ReplyScorer score(eval);
    score.check_expected(*each.expected);
    try {
        const double value = score(rest, each).value_or(0);
        require(value >= 0 && value <= 1, "a score is from 0 to 1");
    } catch (const std::invalid_argument&) {
        require(false, "an expected value that passed its check can be used");
    }
    if (const auto canonical = canonical_json(rest))
        require(canonical_json(*canonical) == canonical, "canonical JSON is its own canonical form");
    return true;
} catch (const std::invalid_argument&) {
    return false;
}

void require_storable(const Suite& suite) {
    const std::string stored = encode_suite(suite);
    require(encode_suite(decode_suite(stored)) == stored, "a stored suite reads back");
    for (const Eval& eval : suite.evals) {
        for (const Route& route : suite.routes) {
            sending_notes(route, eval.sampling_for(route));
            const HttpRequest request =
                make_request(route, eval.cases.at(0).messages, eval.sampling_for(route));
            require(request.body.starts_with('{'), "a request is a JSON object");
            require(join(request.headers).find_first_of("\r\n") == std::string::npos, "a header is one line");
        }
    }
}

/// After a form feed may come the text of own.jsonl.
bool fuzz_suite(std::string_view input) {
    static const bool has_files = [] {
        scratch_file("suite/cases.csv", "id,text,label\n1,Late parcel,delivery\n2,Two charges,payment\n");
        scratch_file("suite/schema.json", R"({"type": "object", "required": ["label"]})");
        return true;
    }();
    const std::string path = scratch_file("suite/isoprobe.yml", take_part(input, '\f'));
    scratch_file("suite/own.jsonl", input);
    const Suite suite = load_suite(path);
    require_storable(suite);
    try {
        write_budgets(path, suite, {{suite.evals[0].name, {{"default", 0.5}}, 50}});
    } catch (const InputError&) {
        require(load_suite(path) == suite, "a budget that is refused leaves the suite alone");
    }
    return has_files;
}

}  // namespace

Targets suite_targets() {
    return {{"text", fuzz_text},
            {"csv", fuzz_csv},
            {"json", [](std::string_view input) { return fuzz_json_dataset(input, "d.json"); }},
            {"jsonl", [](std::string_view input) { return fuzz_json_dataset(input, "d.jsonl"); }},
            {"archive", fuzz_archive},
            {"template", fuzz_template},
            {"scorer", fuzz_scorer},
            {"suite", fuzz_suite}};
}

}  // namespace isoprobe::fuzz
