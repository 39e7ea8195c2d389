#include "engine/suite/suite_file.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/suite/agreement_settings.h"
#include "engine/suite/app_settings.h"
#include "engine/suite/cases.h"
#include "engine/suite/route_settings.h"
#include "engine/suite/sampling_settings.h"
#include "engine/suite/scoring_settings.h"

namespace isoprobe {
namespace {

namespace fs = std::filesystem;

double read_seconds(const Setting& setting) {
    const std::string text = setting.text();
    for (const auto& [unit, seconds] : {std::pair{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}, {"", 1}}) {
        if (!text.ends_with(unit)) continue;
        const auto count = parse_number(trim(text.substr(0, text.size() - std::string_view(unit).size())));
        if (count && *count > 0 && *count < 1e12) return *count * seconds;
    }
    setting.fail(setting.key() + " cannot be " + in_quotes(text),
                 "Use a duration such as 90s, 30m, 24h or 7d");
}

Determinism read_determinism(const Setting& setting) {
    setting.allow_only({"required", "level", "max_age", "min_cases", "min_rollouts"});
    Determinism rules;
    if (const Setting value = setting.unless_blank("required")) rules.required = value.boolean();
    if (const Setting value = setting.unless_blank("level"))
        rules.level = level_named(value.one_of({"bytes", "json", "answer", "actions"})).value();
    if (const Setting value = setting.unless_blank("max_age")) rules.max_age_seconds = read_seconds(value);
    if (const Setting value = setting.unless_blank("min_cases"))
        rules.min_cases = static_cast<int>(value.whole_number(1, 1 << 30));
    if (const Setting value = setting.unless_blank("min_rollouts"))
        rules.min_rollouts = static_cast<int>(value.whole_number(2, most_rollouts));
    return rules;
}

void read_prompt(const Setting& prompt, Eval& eval, EvalSource& source) {
    const auto add = [&](const std::string& role, const Setting& text) {
        if (!text) return;
        eval.prompt.push_back({role, text.text()});
        source.prompt.push_back(text.location());
    };
    if (!prompt.is_map()) return add("user", prompt);
    prompt.allow_only({"system", "examples", "user"});
    add("system", prompt["system"]);
    for (const Setting& example : prompt["examples"].items()) {
        example.allow_only({"user", "assistant"});
        add("user", example.require("user", "TEXT"));
        add("assistant", example.require("assistant", "TEXT"));
    }
    add("user", prompt["examples"] ? prompt.require("user", "\"{{COLUMN}}\"") : prompt["user"]);
}

Gates read_gates(const Setting& setting, const std::vector<Route>& routes) {
    if (!setting.is_map()) return setting ? Gates{{"default", setting.number(0, 1)}} : Gates();
    std::vector<std::string> names{"default"};
    for (const Route& route : routes) names.push_back(route.name);
    setting.allow_only(names);
    Gates gates;
    for (const Setting& rate : setting.entries()) gates[rate.key()] = rate.number(0, 1);
    return gates;
}

void read_gate(const Setting& setting, const std::vector<Route>& routes, Eval& eval) {
    eval.pass_rates = read_gates(setting["pass_rate"], routes);
    eval.agreement_gates = read_gates(setting["agreement"], routes);
    if (const Setting value = setting.unless_blank("threshold")) eval.threshold = value.number(0, 1);
    if (const Setting value = setting.unless_blank("case_floor")) eval.case_floor = value.number(0, 1);
    if (const Setting pass_hat = setting.unless_blank("pass_hat")) {
        pass_hat.allow_only({"k", "at_least"});
        eval.pass_hat_k = static_cast<int>(pass_hat.require("k", "5").whole_number(1, most_rollouts));
        eval.pass_hat_gate = pass_hat.require("at_least", "0.8").number(0, 1);
    }
}

/// An eval before its dataset is read.
struct Draft {
    Eval eval;
    EvalSource source;
    Setting setting;
};

Draft read_eval(const Setting& setting, const Setting& root, const Suite& suite) {
    setting.allow_only({"name",
                        "dataset",
                        "prompt",
                        "sampling",
                        "level",
                        "expected",
                        "extract",
                        "extract_expected",
                        "scorer",
                        "rollouts",
                        "pass_rate",
                        "threshold",
                        "case_floor",
                        "pass_hat",
                        "tools",
                        "tool_choice",
                        "response_format",
                        "agreement",
                        "baseline",
                        "fields",
                        "meaning",
                        "group",
                        "limit",
                        "limit_seed",
                        "encoding",
                        "app"});
    Draft draft{{}, {.eval = setting.location()}, setting};
    Eval& eval = draft.eval;
    eval.dataset = setting.require("dataset", "cases.jsonl").text();
    draft.source.dataset_path = setting["dataset"].path();
    draft.source.encoding = setting["encoding"].text_or("");
    const fs::path stem = fs::path(eval.dataset).stem();
    eval.name = setting["name"].text_or(eval.dataset.ends_with(".gz") || eval.dataset.ends_with(".xz") ||
                                                eval.dataset.ends_with(".zst")
                                            ? stem.stem()
                                            : stem);
    eval.sampling = read_parameters(root).with(read_parameters(setting));
    read_app(setting, suite, eval);
    if (!eval.app)
        read_prompt(setting["prompt"].exists() ? setting["prompt"] : root["prompt"], eval, draft.source);
    draft.source.routes = suite.routes;
    read_agreement(setting, suite, eval);
    eval.group = setting["group"].text_or("");
    if (const Setting value = setting["rollouts"])
        eval.rollouts = static_cast<int>(value.whole_number(1, most_rollouts));
    read_scoring(setting, eval, draft.source);
    read_gate(setting, suite.routes, eval);
    return draft;
}

void select_dataset(std::vector<Draft>& drafts, const std::string& dataset) {
    std::vector<Draft> chosen;
    std::vector<std::string> names;
    for (const Draft& draft : drafts) {
        std::error_code missing;
        if (draft.eval.name == dataset || draft.eval.dataset == dataset ||
            fs::equivalent(draft.source.dataset_path, dataset, missing)) {
            chosen.push_back(draft);
        }
        names.push_back(draft.eval.dataset);
    }
    if (!chosen.empty()) {
        drafts = std::move(chosen);
    } else if (drafts.size() == 1) {
        drafts[0].source.dataset_path = drafts[0].eval.dataset = dataset;
    } else {
        throw InputError({drafts[0].source.eval.file}, "no eval uses the dataset " + in_quotes(dataset, 200),
                         suggest(dataset, names));
    }
}

Eval finish_eval(Draft& draft, const SuiteOverrides& overrides) {
    auto& [eval, source, setting] = draft;
    if (std::error_code unknown; !fs::exists(source.dataset_path, unknown)) {
        throw InputError(source.eval, "there is no dataset " + in_quotes(source.dataset_path, 200),
                         "Check the path; one in the suite starts from the suite's folder");
    }
    for (const char* gate : {"pass_rate", "agreement"}) {
        if (!overrides.takes_blank_gates) setting.unless_blank(gate);
    }
    const std::vector<std::string> contents = load_cases(eval, source);
    if (overrides.limit) {
        limit_cases(eval, contents, *overrides.limit, overrides.seed);
    } else if (const Setting limit = setting["limit"]) {
        const Setting seed = setting["limit_seed"];
        limit_cases(eval, contents, static_cast<int>(limit.whole_number(1, 1 << 30)),
                    seed ? seed.whole_number(0, 1LL << 53) : usual_seed);
    }
    if (overrides.agreement) eval.agreement_gates = {{"default", *overrides.agreement}};
    eval.rollouts = overrides.rollouts.value_or(eval.rollouts);
    eval.threshold = overrides.threshold.value_or(eval.threshold);
    if (overrides.pass_rate && eval.is_scored()) eval.pass_rates = {{"default", *overrides.pass_rate}};
    for (const char* key : {"pass_rate", "case_floor", "pass_hat"}) {
        if (setting[key] && !eval.is_scored()) {
            setting[key].fail(std::string(key) + " needs right answers",
                              "Add `expected: COLUMN`, or gate on `agreement`, which needs none");
        }
    }
    if (eval.pass_hat_k > eval.rollouts)
        setting["pass_hat"].fail("k is more than the rollouts", "Lower it, or run more rollouts");
    return std::move(eval);
}

}  // namespace

Suite load_suite(const std::string& path, const SuiteOverrides& overrides,
                 std::vector<std::string>* named_files) {
    const Setting root = Setting::parse(read_text_file(path), path);
    root.allow_only({"function", "version", "description", "prompt", "sampling", "routes", "evals",
                     "determinism", "tools", "tool_choice", "response_format"});
    Suite suite;
    suite.function = root.require("function", "NAME").text();
    suite.version = root["version"].text_or("");
    suite.description = root["description"].text_or("");
    // An empty mapping asks for the defaults, as does no key.
    suite.determinism = read_determinism(root["determinism"].is_map() ? root["determinism"]
                                                                      : root.unless_blank("determinism"));
    suite.routes = read_routes(root.require("routes", "[{name: us, url: URL, model: NAME}]"));

    std::vector<Draft> drafts;
    std::set<std::string> names, baselines;
    for (const Setting& setting : root.require("evals", "[{dataset: cases.jsonl}]").items()) {
        drafts.push_back(read_eval(setting, root, suite));
        const std::string& name = drafts.back().eval.name;
        const std::string& baseline = drafts.back().eval.baseline_file;
        if (!baseline.empty() && !baselines.insert(baseline).second)
            setting.fail("two evals have the baseline " + in_quotes(baseline), "Give each a file of its own");
        if (!names.insert(name).second) {
            setting.fail("two evals are named " + in_quotes(name), "Give each a `name` of its own");
        }
    }
    if (overrides.dataset) select_dataset(drafts, *overrides.dataset);
    for (Draft& draft : drafts) suite.evals.push_back(finish_eval(draft, overrides));
    for (const Eval& eval : suite.evals) names.erase(eval.name);
    suite.evals_left_out.assign(names.begin(), names.end());
    if (named_files != nullptr) *named_files = root.named_files();
    if (overrides.pass_rate && std::ranges::none_of(suite.evals, &Eval::is_scored)) {
        throw InputError(drafts[0].source.eval, "--pass-rate needs right answers",
                         "Add `expected: COLUMN` to the eval, or pass --agreement");
    }
    return suite;
}

}  // namespace isoprobe
