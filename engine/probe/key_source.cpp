#include "engine/probe/key_source.h"

#include <fmt/format.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/probe/child_process.h"
#include "engine/probe/provided_keys.h"
#include "engine/providers/catalog.h"
#include "engine/providers/secret_names.h"

namespace isoprobe {
namespace {

constexpr std::int64_t a_minute_us = 60'000'000;

/// A line break would end the header and begin another.
bool fits_a_header(const std::string& key) {
    return printable(key, key.size()) == key;
}

std::string key_in(const std::string& variable, const Route& route) {
    std::string key(trim(provided_key(variable)));
    if (key.empty())
        throw InputError(fmt::format(
            "route {} takes its key from the variable {}, which is not set. Export it, or change key_env.",
            route.name, variable));
    if (!fits_a_header(key))
        throw InputError(
            fmt::format("the variable {} holds a control character. Set it to the key alone.", variable));
    return key;
}

Credential credential_in_variables(const Route& route) {
    Credential credential;
    if (!route.key_env.empty()) credential.key = key_in(route.key_env, route);
    for (const auto& [name, variable] : route.header_env) credential.headers[name] = key_in(variable, route);
    return credential;
}

}  // namespace

void require_key_variables(const Route& route) {
    credential_in_variables(route);
}

Route with_hidden_values(const Route& route) {
    std::vector<std::string> missing;
    Route whole = fill_hidden(route, [&](const std::string& variable) {
        std::string value = environment(variable);
        if (value.empty() || !fits_a_header(value)) missing.push_back(variable);
        return value;
    });
    if (!missing.empty())
        throw InputError(
            fmt::format("route {} has values that a run file does not keep. Export {}, as in its suite.",
                        printable(route.name), list_in_words(missing)));
    return whole;
}

KeySource::KeySource(const Route& route, std::string folder, Secrets& secrets)
    : route_(route), folder_(std::move(folder)), secrets_(secrets) {
    adopt(fetch());
    // A token that a tool had cached may be about to expire, so the first is worth one renewal.
    has_worked_ = true;
}

FetchedCredential KeySource::fetch() const {
    FetchedCredential fetched{credential_in_variables(route_)};
    if (!route_.key_command.empty()) {
        const CommandResult result = run_command(route_.key_command, folder_, "", cancelled_);
        const std::string& token = fetched.credential.key = trim(result.output);
        if (token.empty() || !fits_a_header(token)) {
            throw InputError(fmt::format(
                "the key_command of route {}, {}, {}. Run it by hand to see why.", route_.name,
                in_quotes(route_.key_command[0]),
                result.failure.empty() ? "must print a token alone, on one line" : result.failure));
        }
        fetched.renewable = true;
        fetched.renew_at_us = now_microseconds() + 10 * a_minute_us;
    } else if (cloud_of(route_.api) == Cloud::Aws && route_.key_env.empty()) {
        auto headers = std::move(fetched.credential.headers);
        fetched = find_aws_credential(route_.aws_profile, cancelled_);
        const Credential& found = fetched.credential;
        if (!fits_a_header(found.key + found.aws.id + found.aws.session_token))
            throw InputError("the AWS credentials hold a control character. Set each to its value alone.");
        fetched.credential.headers = std::move(headers);
    }
    return fetched;
}

void KeySource::adopt(FetchedCredential fetched) {
    const Credential& credential = fetched.credential;
    for (const std::string& secret :
         {credential.key, credential.aws.id, credential.aws.secret, credential.aws.session_token})
        secrets_.add(secret);
    for (const auto& [name, value] : credential.headers) secrets_.add(value);
    // An expiry in the past must not have the command run without pause.
    if (fetched.renew_at_us != 0)
        fetched.renew_at_us = std::max(fetched.renew_at_us, now_microseconds() + a_minute_us / 60);
    held_ = std::move(fetched);
    ++generation_;
    has_worked_ = refused_ = false;
}

const Credential* KeySource::current() {
    if (!renewal_.valid() &&
        (refused_ || (held_.renew_at_us != 0 && now_microseconds() >= held_.renew_at_us)))
        renewal_ = std::async(std::launch::async, [this] { return fetch(); });
    if (renewal_.valid() && renewal_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
        try {
            adopt(renewal_.get());
        } catch (const std::exception& error) {
            if (refused_) throw InputError(error.what());
            held_.renew_at_us = now_microseconds() + a_minute_us;  // the old one may last until then
        }
    }
    return refused_ ? nullptr : &held_.credential;
}

bool KeySource::replace(int generation) {
    if (generation != generation_) return true;
    refused_ = held_.renewable && has_worked_;
    return refused_;
}

}  // namespace isoprobe
