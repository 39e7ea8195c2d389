#include "engine/suite/app_settings.h"

#include "engine/base/text.h"

namespace isoprobe {

void read_app(const Setting& setting, const Suite& suite, Eval& eval) {
    const Setting app = setting.unless_blank("app");
    if (!app) return;
    app.allow_only({"command", "max_turns", "timeout"});
    const Setting command = app.require("command", "[python3, agent.py]");
    if (!command.is_list() || command.items().empty())
        command.fail("command must be a list", "Write it as [program, argument, ...]; no shell reads it");
    App& read = eval.app.emplace();
    for (const Setting& word : command.items()) read.command.push_back(word.text());
    if (const Setting value = app.unless_blank("max_turns"))
        read.max_turns = static_cast<int>(value.whole_number(1, 10'000));
    if (const Setting value = app.unless_blank("timeout")) read.timeout_seconds = value.number(0.01, 86400);
    for (const std::string key : {"prompt", "tools", "tool_choice", "response_format"}) {
        if (setting[key])
            setting[key].fail("an app writes its own requests, so its eval takes no " + key, "Remove it");
        eval.sampling.values.erase(key);  // the suite's are for its other evals
    }
    for (const Route& route : suite.routes) {
        if (route.is_plain_http())
            app.fail("an app needs routes to a model, and " + in_quotes(route.name) + " has `api: http`",
                     "Give that route a suite of its own");
    }
}

ParameterNames overridden_parameters(const Suite& suite, const Eval& eval) {
    ParameterNames names;
    for (const auto& [name, value] : eval.sampling.values) names.insert(name);
    for (const Route& route : suite.routes) {
        for (const auto& [name, value] : route.sampling.values) names.insert(name);
    }
    return names;
}

}  // namespace isoprobe
