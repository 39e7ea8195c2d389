#include "engine/suite/scoring_settings.h"

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/scoring/json_schema.h"
#include "engine/scoring/scorer.h"
#include "engine/suite/route_settings.h"
#include "engine/suite/setting_json.h"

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

/// With sorted keys, so that two spellings of one value score alike.
std::string canonical(const OrderedJson& value) {
    return dump(Json::parse(dump(value)));
}

std::string read_schema(const Setting& setting) {
    OrderedJson given = setting_or_file_as_json(setting);
    // As a schema, OpenAI's wrapper around one has no keyword that constrains, so any reply would fit it.
    if (given.contains("json_schema")) given = OrderedJson(given["json_schema"]);
    if (given.contains("schema") && !given.contains("properties")) given = OrderedJson(given["schema"]);
    std::string schema = canonical(given);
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
        scorer.value = value.is_list() || value.is_map() ? canonical(setting_as_json(value)) : value.text();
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
