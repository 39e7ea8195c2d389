#include "engine/providers/failures.h"

#include <fmt/format.h>

#include "engine/base/regex.h"
#include "engine/base/text.h"
#include "engine/providers/wire.h"

namespace isoprobe {
namespace {

constexpr const char* quota_remedy = "the account's quota is spent: raise it or wait, then use --resume";

bool holds(const Regex& pattern, std::string_view text) {
    return pattern.is_found_in(repair_utf8(text.substr(0, 8192)));
}

/// What the server itself says. The rest of an error can quote the prompt or the model.
std::string own_words(const Json& body) {
    const Json& error = member(body, "error").is_object() ? body["error"] : body;
    std::string words = string_member(body, "error");
    for (const char* key : {"code", "type", "__type", "status", "message", "Message", "details"})
        words += " " + dump(member(error, key));
    return words;
}

bool is_key_refused(const HttpResponse& response, const std::string& words) {
    // Google says 400 and AWS 403. Elsewhere a 403 can be about one prompt.
    static const Regex about_key(
        "(?i)API_KEY_INVALID|API key (?:not valid|expired)|UnrecognizedClient|InvalidSignature|ExpiredToken"
        "|IncompleteSignature|security token|AccessDenied|PERMISSION_DENIED|permission_error|authentication");
    return response.status == 401 || ((response.status == 400 || response.status == 403) &&
                                      holds(about_key, header(response.headers, "x-amzn-errortype") + words));
}

bool is_quota_spent(const HttpResponse& response, const std::string& words) {
    static const Regex spent(
        R"((?i)insufficient_quota|credit.balance|(?:spend|organization_usage)_limit_(?:exceeded|reached)|billing_error)"
        R"(|specified (?:workspace )?API usage limits|"quotaId"\s*:\s*"\w*PerDay|(?:tokens|requests) per day)");
    if (response.status == 402) return !retry_after(response.headers);
    return (response.status == 429 || response.status == 400 || response.status == 200) &&
           holds(spent, words);
}

/// In the suite's spelling; empty unless the error refuses a parameter whatever the prompt.
std::string refused_parameter(const Json& error, const std::string& message) {
    static const Regex refusal(
        "(?i)unsupported|not support|n't support|not (?:allowed|permitted|enabled|available)|deprecated"
        "|unknown|unrecognized|extra_forbidden|cannot both|only the default|must be|below min"
        "|may only|range");
    static const Regex about_length("(?i)context|too long|prompt");
    if (!holds(refusal, string_member(error, "code") + " " + message) || holds(about_length, message))
        return "";
    static const std::pair<const char*, Regex> spellings[] = {
        {"temperature", Regex(R"((?i)\btemperature\b)")},
        {"top_p", Regex(R"((?i)\btop_?p\b)")},
        {"top_k", Regex(R"((?i)\btop_?k\b)")},
        {"seed", Regex(R"((?i)\bseed\b)")},
        {"logprobs", Regex(R"((?i)logprobs\b)")},
        {"stop", Regex(R"((?i)\bstop(?:_?sequences)?\b)")},
        {"max_tokens", Regex(R"((?i)\bmax_?(?:completion_|output_?)?tokens\b)")}};
    // Where only one of the two is taken, dropping the temperature would turn sampling on.
    if (holds(spellings[0].second, message) && holds(spellings[1].second, message)) return "top_p";
    for (const std::string& text : {string_member(error, "param"), message}) {
        for (const auto& [name, spelling] : spellings) {
            if (holds(spelling, text)) return name;
        }
    }
    return "";
}

/// Empty unless the error is about the request's parameters.
std::string parameter_advice(int status, const Json& error, const std::string& message,
                             const Sampling& sent) {
    static const Regex no_upstream("(?i)no endpoints found that (?:can handle|support)");
    if (status == 404 && holds(no_upstream, message)) {
        std::vector<std::string> names;
        for (const auto& [name, value] : sent.values) names.push_back(name);
        return fmt::format(
            "no upstream takes all that was sent{}: take one out with `sampling: {{NAME: null}}`, or change "
            "body",
            names.empty() ? "" : ", which is " + list_in_words(names));
    }
    if (status != 400 && status != 403 && status != 422) return "";
    const std::string name = refused_parameter(error, message);
    // OpenAI withholds logprobs with a 403. Any other 403 is about the key or the prompt.
    if (name.empty() || (status == 403 && name != "logprobs")) return "";
    return fmt::format("the model refuses {0}: change it, or give this route `sampling: {{{0}: null}}`",
                       name);
}

std::optional<double> asked_wait(const HttpResponse& response, const Json& error) {
    if (const auto seconds = retry_after(response.headers)) return seconds;
    if (const auto milliseconds = parse_number(header(response.headers, "x-amz-retry-after")))
        return std::max(0.0, *milliseconds / 1000);
    for (const Json& detail : member(error, "details")) {
        const std::string delay = string_member(detail, "retryDelay");
        if (const auto seconds = parse_number(delay.substr(0, delay.find('s'))))
            return std::max(0.0, *seconds);
    }
    return std::nullopt;
}

std::string key_remedy(const Route& route) {
    if (!route.key_command.empty()) return "check the token that key_command prints";
    if (!route.key_env.empty()) return "check key_env and the key in " + route.key_env;
    if (!route.header_env.empty()) return "check header_env and its variables";
    return cloud_of(route.api) == Cloud::Aws
               ? "check the AWS credentials, the clock, and access to the model in this region"
               : "check key_env: the route sends no key";
}

std::optional<Reply> outcome_in_own_error(const Json& body) {
    static const Regex filter(
        R"((?i)^(?:content_filter|content_policy_violation) |blocked by content filtering|flagged by moderation)"
        "|(?:input|prompt) was flagged");
    static const Regex spent_cap(
        "(?i)max_tokens or model output limit was reached|finish the message because max_tokens was reached");
    const Json& fields = member(body, "error").is_object() ? body["error"] : body;
    const std::string code = string_member(fields, "code");
    if (code == "tool_use_failed" || code == "json_validate_failed")
        return Reply{.text = string_member(fields, "failed_generation"), .finish_reason = "malformed"};
    const std::string words = code + " " + string_member(body, "error") + string_member(fields, "message");
    if (holds(filter, words) || member(fields, "metadata").contains("flagged_input"))
        return Reply{.finish_reason = "content_filter"};
    if (holds(spent_cap, words)) return Reply{.finish_reason = "length"};
    return std::nullopt;
}

}  // namespace

std::optional<Reply> outcome_in_error(std::string_view error) {
    const Json body = try_parse_json(error).value_or(Json());
    if (std::optional<Reply> outcome = outcome_in_own_error(body)) return outcome;
    return outcome_in_own_error(wire::upstream_error(body));
}

Failure failure_after_200(const std::string& message, std::string_view error) {
    static const Regex throttling(
        R"((?i)\b(?:429|529)\b|rate.limit|throttl|overloaded_error|RESOURCE_EXHAUSTED|too many requests)");
    const std::string words = own_words(try_parse_json(error).value_or(Json()));
    if (is_quota_spent({200}, words)) return {message + " (" + quota_remedy + ")", Remedy::GiveUpRoute};
    return {message, Remedy::Retry, holds(throttling, words) ? std::optional(1.0) : std::nullopt};
}

Failure http_failure(const Route& route, const HttpResponse& response, const Sampling& sent) {
    Json body = try_parse_json(response.body).value_or(Json());
    if (body.is_array() && !body.empty()) body = Json(body[0]);  // Google wraps the error of a stream
    const Json& error = member(body, "error");
    const int status = response.status;
    const std::string detail = wire::error_message(body, response.body);
    const std::string message = fmt::format("HTTP {}{}{}", status, detail.empty() ? "" : ": ", detail);
    const auto advise = [&](const std::string& advice, Remedy remedy) {
        return Failure{message + " (" + advice + ")", remedy};
    };

    if (is_quota_spent(response, own_words(body))) return advise(quota_remedy, Remedy::GiveUpRoute);
    if (const std::string advice = parameter_advice(status, error, detail, sent); !advice.empty())
        return advise(advice, Remedy::ChangeParameters);
    if (is_key_refused(response, own_words(body))) return advise(key_remedy(route), Remedy::RenewKey);
    if (status == 407)
        return advise("the proxy wants a password: put it in https_proxy", Remedy::GiveUpRoute);
    if (status / 100 == 3) return advise("check url; a redirect is never followed", Remedy::GiveUpRoute);
    if (status == 404 || status == 405) return advise("check url and model", Remedy::GiveUpRoute);
    const std::string advice = header(response.headers, "x-should-retry");
    const bool usually_temporary =
        status >= 500 || std::ranges::count(std::array{402, 408, 409, 424, 429, 498}, status) > 0;
    const bool temporary = advice.empty() ? usually_temporary : advice == "true";
    return {message, temporary ? Remedy::Retry : Remedy::GiveUpRequest, asked_wait(response, error)};
}

}  // namespace isoprobe
