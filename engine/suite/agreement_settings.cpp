#include "engine/suite/agreement_settings.h"

#include <algorithm>
#include <filesystem>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/scoring/eval_baseline.h"
#include "engine/suite/route_settings.h"

namespace isoprobe {
namespace {

FieldRule read_field_rule(const Setting& setting) {
    FieldRule rule{setting.key()};
    if (!rule.path.starts_with('/'))
        setting.fail("a field is named by a JSON Pointer", "Write it as /" + printable(rule.path, 60));
    if (!setting.is_map()) {
        (setting.one_of({"ignore", "meaning"}) == "ignore" ? rule.ignored : rule.by_meaning) = true;
        return rule;
    }
    setting.allow_only({"tolerance", "relative_tolerance"});
    if (const Setting value = setting.unless_blank("tolerance")) rule.tolerance = value.number(0, 1e300);
    if (const Setting value = setting.unless_blank("relative_tolerance"))
        rule.relative_tolerance = value.number(0, 1);
    return rule;
}

MeaningJudge read_meaning_judge(const Setting& setting, const std::vector<Route>& routes) {
    setting.allow_only({"model", "judge", "command"});
    if (setting.entries().size() > 1)
        setting.fail("meaning has one judge", "Keep one of model, judge and command");
    MeaningJudge meaning;
    meaning.model = setting.unless_blank("model").text_or("");
    for (const Setting& word : setting.unless_blank("command").items())
        meaning.command.push_back(word.text());
    if (const Setting judge = setting.unless_blank("judge"); judge.is_map()) {
        meaning.judge = {read_route(judge, "judge")};
    } else if (judge) {
        std::vector<std::string> names(routes.size());
        std::ranges::transform(routes, names.begin(), &Route::name);
        meaning.judge = {*std::ranges::find(routes, judge.one_of(names), &Route::name)};
    }
    return meaning;
}

void read_baseline_file(const Setting& setting, Eval& eval) {
    eval.baseline_file = setting.text();
    const std::string path = setting.path();
    if (path.ends_with(".isoprobe"))
        setting.fail("baseline names a run",
                     "Pass that with --baseline, or write a baseline file with `isoprobe calibrate RUN "
                     "--write SUITE`");
    // The run that first calibrates it cannot have it. Its check is then not made.
    if (std::error_code unknown; std::filesystem::exists(path, unknown))
        eval.baseline = encode_baseline(decode_baseline(read_text_file(path), path));
}

}  // namespace

void read_agreement(const Setting& setting, const Suite& suite, Eval& eval) {
    const Setting level = setting["level"], fields = setting["fields"];
    if (fields) {
        for (const Setting& rule : fields.entries()) eval.fields.push_back(read_field_rule(rule));
    }
    std::ranges::sort(eval.fields, {}, &FieldRule::path);
    eval.level = eval.fields.empty() ? suite.determinism.level : Level::ParsedJson;
    if (level)
        eval.level = level_named(level.one_of({"bytes", "json", "answer", "actions", "meaning"})).value();
    if (!eval.fields.empty() && eval.level != Level::ParsedJson)
        fields.fail("fields are compared at level json", "Set `level: json`, or remove `fields`");
    if (eval.groups_replies() && suite.determinism.required)
        (fields ? fields : level)
            .fail("determinism is required, and that takes equal outputs",
                  "Gate this eval with `agreement`, in a suite that does not require determinism");
    if (const Setting meaning = setting["meaning"]) {
        eval.meaning = read_meaning_judge(meaning, suite.routes);
        if (!eval.uses_meaning())
            meaning.fail("nothing is compared by meaning",
                         "Set `level: meaning`, or name a field under `fields`");
    }
    if (const Setting baseline = setting.unless_blank("baseline")) read_baseline_file(baseline, eval);
}

}  // namespace isoprobe
