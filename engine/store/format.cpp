#include "engine/store/format.h"

#include "engine/base/json_fields.h"
#include "engine/providers/secret_names.h"

namespace isoprobe {

const char* const run_file_schema = R"sql(
CREATE TABLE meta (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE bodies (
    id      INTEGER PRIMARY KEY,
    sha256  BLOB NOT NULL UNIQUE,
    content BLOB  -- NULL where redacted
);

-- eval, route and case_index count from 0, in the order of the suite.
CREATE TABLE cases (
    eval       INTEGER NOT NULL,
    case_index INTEGER NOT NULL,
    name       TEXT NOT NULL,
    messages   INTEGER REFERENCES bodies,
    expected   INTEGER REFERENCES bodies,
    fields     INTEGER REFERENCES bodies,
    PRIMARY KEY (eval, case_index)
) WITHOUT ROWID;

CREATE TABLE observations (
    id                INTEGER PRIMARY KEY,
    eval              INTEGER NOT NULL,
    route             INTEGER NOT NULL,
    case_index        INTEGER NOT NULL,
    rollout           INTEGER NOT NULL,
    purpose           TEXT NOT NULL,  -- measure, turn, canary, warm-up, experiment or set-aside
    arm               TEXT NOT NULL,
    attempt           INTEGER NOT NULL,
    status            TEXT NOT NULL,  -- ok, error or cached
    started_us        INTEGER,
    first_byte_us     INTEGER,
    duration_us       INTEGER,
    http_status       INTEGER,
    request           INTEGER REFERENCES bodies,
    response          INTEGER REFERENCES bodies,
    response_headers  INTEGER REFERENCES bodies,
    error             INTEGER REFERENCES bodies,
    output            INTEGER REFERENCES bodies,
    tool_calls        INTEGER REFERENCES bodies,
    reasoning         INTEGER REFERENCES bodies,
    logprobs          INTEGER REFERENCES bodies,
    served            INTEGER REFERENCES bodies,
    attributes        INTEGER REFERENCES bodies,
    finish_reason     TEXT,
    reply_id          TEXT,
    prompt_tokens     INTEGER,
    completion_tokens INTEGER,
    cached_tokens     INTEGER,
    UNIQUE (eval, rollout, route, case_index, purpose, arm, attempt)
);
CREATE TRIGGER observations_keep_values BEFORE UPDATE ON observations
BEGIN SELECT RAISE(ABORT, 'observations are immutable'); END;
CREATE TRIGGER observations_keep_rows BEFORE DELETE ON observations
BEGIN SELECT RAISE(ABORT, 'observations are immutable'); END;

CREATE TABLE scores (
    observation INTEGER PRIMARY KEY REFERENCES observations,
    score       REAL NOT NULL
);

CREATE TABLE judgements (
    eval       INTEGER NOT NULL,
    case_index INTEGER NOT NULL,
    output     INTEGER NOT NULL REFERENCES bodies,
    reply      INTEGER NOT NULL REFERENCES bodies,
    verdict    REAL  -- NULL where the reply holds none
);

CREATE TABLE events (
    id      INTEGER PRIMARY KEY,
    time_us INTEGER NOT NULL,
    route   INTEGER,
    kind    TEXT NOT NULL,
    detail  TEXT NOT NULL
);
)sql";

namespace {

/// What the suite's reader enforces, and the statistics rely on.
bool has_settings_in_range(const Suite& suite) {
    const auto is_share = [](const std::optional<double>& value) {
        return !value || (*value >= 0 && *value <= 1);
    };
    const auto is_fit = [&](const Eval& eval) {
        return eval.rollouts >= 1 && eval.pass_hat_k >= 1 && eval.cases_left_out >= 0 &&
               is_share(eval.threshold) && is_share(eval.case_floor) && is_share(eval.pass_hat_gate) &&
               std::ranges::all_of(eval.pass_rates, is_share, &Gates::value_type::second) &&
               std::ranges::all_of(eval.agreement_gates, is_share, &Gates::value_type::second);
    };
    return std::ranges::all_of(suite.evals, is_fit) &&
           std::ranges::all_of(suite.routes, is_share, &Route::share);
}

Json parse_stored(std::string_view encoded) {
    return try_parse_json(encoded).value_or(Json());
}

}  // namespace

// Found by nlohmann::json through the argument's namespace.
static void to_json(Json& json, const Message& message) {
    json = {{"role", message.role}, {"content", message.content}};
    if (!message.tool_call_id.empty()) json["tool_call_id"] = message.tool_call_id;
    if (message.is_error) json["is_error"] = true;
    for (const ToolCall& call : message.tool_calls)
        json["tool_calls"].push_back({{"id", call.id}, {"name", call.name}, {"arguments", call.arguments}});
}

static void from_json(const Json& json, Message& message) {
    message = {json.at("role"),
               json.at("content"),
               {},
               string_member(json, "tool_call_id"),
               member(json, "is_error") == true};
    for (const Json& call : member(json, "tool_calls"))
        message.tool_calls.push_back({call.at("id"), call.at("name"), call.at("arguments")});
}

static void from_json(const Json& json, Level& level) {
    level = level_named(json.get<std::string>()).value();
}

static void to_json(Json& json, const Sampling& sampling) {
    json = Json::object();
    for (const auto& [name, value] : sampling.values) json[name] = Json::parse(value);
}

static void from_json(const Json& json, Sampling& sampling) {
    for (const auto& [name, value] : json.items()) sampling.values[name] = dump(value);
}

static void each_field(Price& price, auto visit) {
    visit("input", price.input);
    visit("output", price.output);
    visit("cached_input", price.cached_input);
    visit(IfSet{"cache_write"}, price.cache_write);
}

static void each_field(Launch& launch, auto visit) {
    visit("command", launch.command);
    visit("env", launch.env);
    visit("health", launch.health);
    visit("timeout_seconds", launch.timeout_seconds);
}

static void each_field(Route& route, auto visit) {
    visit("name", route.name);
    visit("region", route.region);
    visit("api", route.api);
    visit("url", route.url);
    visit("model", route.model);
    visit("key_env", route.key_env);
    visit("concurrency", route.concurrency);
    visit("timeout_seconds", route.timeout_seconds);
    visit("fallback", route.fallback);
    visit("share", route.share);
    visit("sampling", route.sampling);
    visit("local", route.local);
    visit(IfSet{"stream"}, route.stream);
    visit(IfSet{"headers"}, route.headers);
    visit(IfSet{"header_env"}, route.header_env);
    visit(IfSet{"body"}, route.body);
    visit(IfSet{"key_command"}, route.key_command);
    visit(IfSet{"api_version"}, route.api_version);
    visit(IfSet{"aws_profile"}, route.aws_profile);
    visit(IfSet{"proxy"}, route.proxy);
    visit(IfSet{"ca_file"}, route.ca_file);
    visit(IfSet{"allow_http"}, route.allow_http);
    visit(IfSet{"requests_per_minute"}, route.requests_per_minute);
    visit(IfSet{"tokens_per_minute"}, route.tokens_per_minute);
    visit(IfSet{"price"}, route.price);
    visit(IfSet{"launch"}, route.launch);
    visit(IfSet{"output"}, route.output);
}

static void each_field(Scorer& scorer, auto visit) {
    visit("type", scorer.type);
    visit("negated", scorer.negated);
    visit("ignore_case", scorer.ignore_case);
    visit("any_expected", scorer.any_expected);
    visit("value", scorer.value);
    visit("field", scorer.field);
    visit("tolerance", scorer.tolerance);
    visit("relative_tolerance", scorer.relative_tolerance);
    visit("schema", scorer.schema);
    visit("command", scorer.command);
    visit("judge", scorer.judge);
    visit("rubric", scorer.rubric);
    visit("repeats", scorer.repeats);
}

static void each_field(FieldRule& rule, auto visit) {
    visit("path", rule.path);
    visit("ignored", rule.ignored);
    visit("by_meaning", rule.by_meaning);
    visit("tolerance", rule.tolerance);
    visit("relative_tolerance", rule.relative_tolerance);
}

static void each_field(MeaningJudge& meaning, auto visit) {
    visit("model", meaning.model);
    visit("judge", meaning.judge);
    visit("command", meaning.command);
}

static void each_field(App& app, auto visit) {
    visit("command", app.command);
    visit("max_turns", app.max_turns);
    visit("timeout_seconds", app.timeout_seconds);
}

static void each_field(Eval& eval, auto visit) {
    visit("name", eval.name);
    visit("dataset", eval.dataset);
    visit("prompt", eval.prompt);
    visit("sampling", eval.sampling);
    visit("level", eval.level);
    visit("expected", eval.expected_column);
    visit("extract", eval.extract);
    visit("extract_expected", eval.extract_expected);
    visit("scorer", eval.scorer);
    visit("rollouts", eval.rollouts);
    visit("threshold", eval.threshold);
    visit("pass_rate", eval.pass_rates);
    visit("case_floor", eval.case_floor);
    visit("pass_hat_k", eval.pass_hat_k);
    visit("pass_hat_gate", eval.pass_hat_gate);
    visit(IfSet{"cases_left_out"}, eval.cases_left_out);
    visit(IfSet{"limit_seed"}, eval.limit_seed);
    visit(IfSet{"agreement"}, eval.agreement_gates);
    visit(IfSet{"fields"}, eval.fields);
    visit(IfSet{"meaning"}, eval.meaning);
    visit(IfSet{"group"}, eval.group);
    visit(IfSet{"baseline_file"}, eval.baseline_file);
    visit(IfSet{"baseline"}, eval.baseline);
    visit(IfSet{"app"}, eval.app);
}

static void each_field(Determinism& rules, auto visit) {
    visit("required", rules.required);
    visit("level", rules.level);
    visit("max_age_seconds", rules.max_age_seconds);
    visit("min_cases", rules.min_cases);
    visit("min_rollouts", rules.min_rollouts);
}

static void each_field(Suite& suite, auto visit) {
    visit("function", suite.function);
    visit("version", suite.version);
    visit("description", suite.description);
    visit("routes", suite.routes);
    visit("evals", suite.evals);
    visit("determinism", suite.determinism);
    visit(IfSet{"evals_left_out"}, suite.evals_left_out);
}

static Json stored_json(const auto& value) {
    return fields_to_json<Json, EmptyText::Kept>(value);
}

std::string_view name_of(Status status) {
    if (status == Status::Ok) return "ok";
    return status == Status::Cached ? "cached" : "error";
}

std::string_view name_of(Purpose purpose) {
    return std::array{"measure", "canary", "warm-up", "experiment", "set-aside", "turn"}.at(
        static_cast<std::size_t>(purpose));
}

std::string encode_suite(const Suite& suite) {
    Json encoded = stored_json(suite);
    const auto hide_secrets = [](const std::vector<Route>& routes, Json& list) {
        for (std::size_t i = 0; i < routes.size(); ++i) list[i] = stored_json(without_secrets(routes[i]));
    };
    hide_secrets(suite.routes, encoded["routes"]);
    for (std::size_t i = 0; i < suite.evals.size(); ++i) {
        const Eval& eval = suite.evals[i];
        hide_secrets(eval.scorer.judge, encoded["evals"][i]["scorer"]["judge"]);
        encoded["evals"][i]["scorer"]["command"] = command_without_secrets(eval.scorer.command);
        if (eval.app) encoded["evals"][i]["app"]["command"] = command_without_secrets(eval.app->command);
        if (!eval.meaning.command.empty())
            encoded["evals"][i]["meaning"]["command"] = command_without_secrets(eval.meaning.command);
        if (!eval.meaning.judge.empty())
            hide_secrets(eval.meaning.judge, encoded["evals"][i]["meaning"]["judge"]);
    }
    return dump(encoded);
}

Suite decode_suite(std::string_view encoded) {
    Suite suite;
    fields_from_json(parse_stored(encoded), suite);
    if (!has_settings_in_range(suite)) throw std::runtime_error("a setting of its suite is out of range");
    return suite;
}

std::string encode_messages(const std::vector<Message>& messages) {
    return dump(Json(messages));
}

std::vector<Message> decode_messages(std::string_view encoded) {
    return parse_stored(encoded);
}

std::string encode_attributes(const std::map<std::string, std::string>& attributes) {
    return dump(Json(attributes));
}

std::map<std::string, std::string> decode_attributes(std::string_view encoded) {
    return parse_stored(encoded);
}

}  // namespace isoprobe
