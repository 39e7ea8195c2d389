#include "engine/suite/scoring_settings.h"

#include <filesystem>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/scoring/json_schema.h"
#include "engine/scoring/scorer.h"
#include "engine/suite/route_settings.h"

namespace isoprobe {
namespace {

std::string read_rule(const Setting& setting) {
    std::string rule = setting.text_or("");
    try {
        const AnswerExtractor checked(rule);
    } catch (const std::invalid_argument& error) {
        setting.fail(setting.key() + " is not valid: " + error.what(),
                     "Use a regular expression such as '(\\w+)', or a JSON Pointer such as /Answer");
    }
    return rule;
}

Json setting_as_json(const Setting& setting, int depth = 0) {
    if (depth > 32) setting.fail("this is nested too deeply", "Put it in a JSON file");
    if (!setting) return nullptr;
    Json value = setting.is_map() ? Json::object() : Json::array();
    if (setting.is_map()) {
        for (const Setting& entry : setting.entries()) value[entry.key()] = setting_as_json(entry, depth + 1);
    } else if (setting.is_list()) {
        for (const Setting& item : setting.items()) value.push_back(setting_as_json(item, depth + 1));
    } else {
        value = setting.is_quoted() ? Json(setting.text())
                                    : try_parse_json(setting.text()).value_or(setting.text());
    }
    return value;
}

std::string read_schema(const Setting& setting) {
    std::string schema;
    if (setting.is_map()) {
        schema = dump(setting_as_json(setting));
    } else {
        const std::string path =
            std::filesystem::path(setting.location().file).parent_path() / setting.text();
        schema = dump(parse_json(read_text_file(path), {path, 1}, "Mend the schema"));
    }
    try {
        const JsonSchema checked(schema);
    } catch (const std::invalid_argument& error) {
        setting.fail("the schema is not valid: " + printable(error.what()), "Use draft 7, in one document");
    }
    return schema;
}

void read_judge(const Setting& setting, Scorer& scorer) {
    scorer.judge = {read_route(setting.require("route", "{url: URL, model: NAME}"), "judge")};
    const Setting rubric = setting.require("rubric", "The reply answers the question politely.");
    scorer.rubric = rubric.text();
    if (const Setting repeats = setting["repeats"])
        scorer.repeats = static_cast<int>(repeats.whole_number(1, 100));
}

std::vector<std::string> options_of(const std::string& type) {
    if (type == "is-json") return {"type"};
    if (type == "json-schema") return {"type", "schema"};
    if (type == "json-field") return {"type", "value", "field"};
    if (type == "number") return {"type", "value", "tolerance", "relative_tolerance"};
    if (type == "command") return {"type", "value", "command"};
    if (type == "judge") return {"type", "value", "route", "rubric", "repeats"};
    return {"type", "value", "ignore_case"};
}

Scorer read_scorer(const Setting& setting) {
    Scorer scorer;
    if (!setting) return scorer;
    const Setting type = setting.is_map() ? setting.require("type", "equals") : setting;
    if (!set_scorer_type(scorer, type.text()))
        type.fail("there is no scorer " + in_quotes(type.text()), suggest(scorer.type, scorer_types()));
    if (!setting.is_map()) {
        if (!is_deferred(scorer) && scorer.type != "json-schema") return scorer;
        setting.fail("this scorer needs options",
                     "Write it as a mapping with: " + join(options_of(scorer.type)));
    }
    setting.allow_only(options_of(scorer.type));
    if (const Setting value = setting["value"])
        scorer.value = value.is_list() || value.is_map() ? dump(setting_as_json(value)) : value.text();
    if (const Setting value = setting["ignore_case"]) scorer.ignore_case = value.boolean();
    if (const Setting value = setting["tolerance"]) scorer.tolerance = value.number(0, 1e300);
    if (const Setting value = setting["relative_tolerance"]) scorer.relative_tolerance = value.number(0, 1);
    if (const Setting value = setting["field"])
        scorer.field =
            value.text().starts_with('/') ? read_rule(value) : "/" + replace_all(value.text(), "~", "~0");
    if (scorer.type == "json-schema") scorer.schema = read_schema(setting.require("schema", "schema.json"));
    if (scorer.type == "judge") read_judge(setting, scorer);
    if (scorer.type == "command") {
        for (const Setting& word : setting.require("command", "[python3, score.py]").items())
            scorer.command.push_back(word.text());
    }
    return scorer;
}

}  // namespace

void read_scoring(const Setting& setting, Eval& eval, EvalSource& source) {
    eval.expected_column = setting["expected"].text_or("");
    eval.extract = read_rule(setting["extract"]);
    eval.extract_expected = read_rule(setting["extract_expected"]);
    eval.scorer = read_scorer(setting["scorer"]);
    source.expected = setting["expected"].location();
    source.expected_is_set = setting["expected"].exists();
    source.scorer = setting["scorer"].location();
    if (eval.scorer.value && !eval.expected_column.empty())
        setting["expected"].fail("the scorer has a value too", "Keep one of the two");
}

}  // namespace isoprobe
