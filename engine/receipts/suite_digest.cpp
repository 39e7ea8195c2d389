#include "engine/receipts/suite_digest.h"

#include "engine/base/digest.h"
#include "engine/base/json.h"
#include "engine/receipts/keys.h"
#include "engine/store/format.h"
#include "engine/suite/service_body.h"

namespace isoprobe {
namespace {

/// A key that a later release adds counts once it is set, and until then leaves the digest alone.
void keep_what_matters(Json& items, const Json& defaults, std::initializer_list<const char*> idle) {
    for (Json& item : items) {
        for (const char* key : idle) item.erase(key);
        for (const auto& [key, value] : defaults.items()) {
            if (member(item, key) == value) item.erase(key);
        }
    }
}

Json parameters_of(const Sampling& sampling) {
    Json parameters = Json::object();
    for (const auto& [name, value] : sampling.values) parameters[name] = Json::parse(value);
    return parameters;
}

}  // namespace

std::string suite_digest(const Suite& suite) {
    const Json blank = Json::parse(encode_suite({.routes = {Route()}, .evals = {Eval()}}));
    Json all = Json::parse(encode_suite(suite));
    keep_what_matters(all["routes"], blank["routes"][0],
                      {"key_env", "header_env", "key_command", "aws_profile", "proxy", "ca_file",
                       "allow_http", "concurrency", "timeout_seconds", "requests_per_minute",
                       "tokens_per_minute", "fallback", "share", "price"});
    keep_what_matters(all["evals"], blank["evals"][0],
                      {"dataset", "prompt", "expected", "extract_expected", "scorer", "rollouts", "threshold",
                       "pass_rate", "case_floor", "pass_hat_k", "pass_hat_gate", "cases_left_out",
                       "limit_seed", "agreement", "fields", "meaning", "group", "baseline_file", "baseline"});
    Digest digest;
    const auto add = [&](std::string_view text) { digest.add(std::to_string(text.size()) + ":").add(text); };
    add(dump(Json::array(
        {suite.function, suite.version, name_of(suite.determinism.level), all["routes"], all["evals"]})));
    for (const Eval& eval : suite.evals) {
        add(std::to_string(eval.cases.size()));
        for (const Case& each : eval.cases) {
            add(each.name);
            if (sends_rows(suite, eval)) add(each.row);
            add(each.expected.value_or(""));
            add(std::to_string(each.messages.size()));
            for (const Message& message : each.messages) {
                add(message.role);
                add(message.content);
                if (!message.tool_calls.empty() || !message.tool_call_id.empty())
                    add(encode_messages({message}));
            }
        }
    }
    return to_hex(digest.finish());
}

std::string sampling_configuration(const Suite& suite) {
    Json configuration{{"evals", Json::array()}, {"routes", Json::object()}};
    for (const Eval& eval : suite.evals) configuration["evals"].push_back(parameters_of(eval.sampling));
    for (const Route& route : suite.routes) {
        if (!route.sampling.values.empty())
            configuration["routes"][route.name] = parameters_of(route.sampling);
    }
    return dump(configuration);
}

std::string sampling_signature(const Suite& suite) {
    return sha256_hex(sampling_configuration(suite));
}

}  // namespace isoprobe
