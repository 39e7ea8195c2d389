#include "engine/probe/aws_credentials.h"

#include <fmt/format.h>

#include <filesystem>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/probe/child_process.h"
#include "engine/providers/aws_profile.h"

namespace isoprobe {
namespace {

using ProfileKeys = std::map<std::string, std::string>;

void read_profile(const char* variable, const char* usual_file, const std::string& section,
                  ProfileKeys& keys) {
    std::string path = environment(variable);
    if (path.empty()) path = std::string("~/.aws/") + usual_file;
    if (path.starts_with("~/")) path.replace(0, 1, environment("HOME"));
    if (std::error_code unknown; !std::filesystem::is_regular_file(path, unknown)) return;
    keys.merge(read_aws_profile(read_text_file(path), section));
}

/// The command is from the user's own files, not from a suite, so it needs no consent.
FetchedCredential run_credential_process(const std::string& profile, const std::string& command,
                                         const std::atomic<bool>& cancelled) {
    const CommandResult result = run_command({"/bin/sh", "-c", command}, "", "", cancelled);
    const Json printed = try_parse_json(result.output).value_or(Json());
    const AwsKeys keys{string_member(printed, "AccessKeyId"), string_member(printed, "SecretAccessKey"),
                       string_member(printed, "SessionToken")};
    if (!result.failure.empty() || keys.id.empty() || keys.secret.empty()) {
        throw InputError(fmt::format(
            "the credential_process of the AWS profile {} {}. Run it by hand to see why.", in_quotes(profile),
            result.failure.empty() ? "printed no AccessKeyId and SecretAccessKey" : result.failure));
    }
    constexpr std::int64_t margin_us = 300'000'000;
    const auto expiry = parse_time(string_member(printed, "Expiration"));
    return {
        {.aws = keys}, true, expiry ? std::max(*expiry - margin_us, (now_microseconds() + *expiry) / 2) : 0};
}

InputError needs_exported_keys(const std::string& profile, const char* reason) {
    return InputError(
        fmt::format("the AWS profile {0} {1}. Add a second profile with `credential_process = aws "
                    "configure export-credentials --profile {0}`, and name that in aws_profile.",
                    printable(profile), reason));
}

}  // namespace

FetchedCredential find_aws_credential(const std::string& profile, const std::atomic<bool>& cancelled) {
    const auto variable = [](const char* name) { return std::string(trim(environment(name))); };
    if (profile.empty()) {
        if (const std::string key = variable("AWS_BEARER_TOKEN_BEDROCK"); !key.empty()) return {{key}};
        const AwsKeys keys{variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"),
                           variable("AWS_SESSION_TOKEN")};
        if (keys.id.empty() != keys.secret.empty())
            throw InputError(
                "only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set. Set both, or neither.");
        if (!keys.id.empty()) return {{.aws = keys}};
    }
    std::string name = profile.empty() ? variable("AWS_PROFILE") : profile;
    if (name.empty()) name = "default";
    ProfileKeys keys;
    read_profile("AWS_SHARED_CREDENTIALS_FILE", "credentials", name, keys);
    read_profile("AWS_CONFIG_FILE", "config", name, keys);
    if (keys.contains("role_arn") || keys.contains("sso_session") || keys.contains("sso_start_url"))
        throw needs_exported_keys(name, "signs in by SSO or assumes a role");
    if (!keys["aws_access_key_id"].empty() && !keys["aws_secret_access_key"].empty())
        return {
            {.aws = {keys["aws_access_key_id"], keys["aws_secret_access_key"], keys["aws_session_token"]}}};
    if (!keys["credential_process"].empty())
        return run_credential_process(name, keys["credential_process"], cancelled);
    if (keys.contains("login_session")) throw needs_exported_keys(name, "signs in by `aws login`");
    throw InputError(
        fmt::format("there are no AWS credentials in the profile {}. Set AWS_ACCESS_KEY_ID and "
                    "AWS_SECRET_ACCESS_KEY, name a profile in aws_profile, "
                    "or give a Bedrock API key with key_env.",
                    in_quotes(name)));
}

}  // namespace isoprobe
