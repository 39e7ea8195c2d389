#include "engine/workflows/doctor.h"

#include <curl/curl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "engine/analysis/variance/divergence.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/probe/local_runner.h"
#include "engine/providers/catalog.h"
#include "engine/providers/protocol.h"
#include "engine/schedule/one_case_schedule.h"

namespace isoprobe {
namespace {

/// A 200 does not show that a parameter took effect, but one reply can show that it did not.
void warn_of_reply(const Route& route, const Sampling& sampling, const Observation& seen,
                   std::vector<std::string>& warnings) {
    const Reply& reply = seen.reply;
    if (seen.status == Status::Cached)
        warnings.push_back("was answered from a gateway's cache (" + seen.error + ")");
    if (reply.finish_reason == "length" && reply.text.empty())
        warnings.emplace_back("used up max_tokens before any text; raise it");
    const bool sent_logprobs = sampling.values.contains("logprobs") &&
                               std::ranges::count(unsendable_parameters(route, sampling), "logprobs") == 0;
    if (sent_logprobs && reply.logprobs.empty() && !reply.text.empty())
        warnings.emplace_back("gave no logprobs, though it was asked for them");
    if (sampling.number("temperature") == 0 && std::ranges::any_of(reply.logprobs, is_below_top))
        warnings.emplace_back("chose a token that was not its likeliest, though temperature is 0");
}

bool is_on_path(const std::string& program) {
    const std::string folders = environment("PATH");
    return std::ranges::any_of(split(folders, ':'), [&](std::string_view folder) {
        return access((std::string(folder) + "/" + program).c_str(), X_OK) == 0;
    });
}

template <class Names, class Test>
std::string those_that(const Names& names, Test test) {
    std::vector<std::string> found;
    std::ranges::copy_if(names, std::back_inserter(found), test);
    return found.empty() ? "none" : join(found);
}

}  // namespace

RouteCheck check_route(const Suite& suite, const Route& route, ProbeOptions options,
                       const std::atomic<bool>& cancelled, const ProgressReport& report) {
    const Suite alone = one_case_suite(suite, 0, 0, {route});
    const Sampling sampling = alone.evals[0].sampling_for(route);
    options.run_path.clear();
    RouteCheck check{route.name, "it was interrupted"};
    // A second attempt is for a token that has just expired.
    OneCaseSchedule schedule(alone, route.key_command.empty() ? 1 : 2, [&](const Observation& seen) {
        check.seconds = static_cast<double>(seen.duration_us) / 1e6;
        check.problem = seen.status == Status::Error ? seen.error : "";
        if (!check.problem.empty()) return;
        check.reply = seen.reply;
        warn_of_reply(route, sampling, seen, check.warnings);
    });
    try {
        check.warnings = sending_notes(route, sampling);
        execute(schedule, alone, options, cancelled, [&](const Progress& progress) {
            if (!progress.started) report(progress);
        });
    } catch (const InputError& error) {
        check.problem = error.what();
    }
    return check;
}

std::vector<MachineFact> check_machine() {
    const curl_version_info_data& curl = *curl_version_info(CURLVERSION_NOW);
    const auto is_set = [](const std::string& variable) { return !environment(variable).empty(); };
    const auto presence = [](const std::string& path) {
        return std::filesystem::exists(path) ? "found" : "missing";
    };
    std::set<std::string> keys{"AWS_ACCESS_KEY_ID", "AWS_BEARER_TOKEN_BEDROCK", "AWS_PROFILE"};
    for (const Api& api : all_apis()) keys.insert(api.key_env);
    using Names = std::vector<std::string>;
    return {{"isoprobe", ISOPROBE_VERSION},
            {"libcurl",
             std::string(curl.version) + ", " + (curl.ssl_version != nullptr ? curl.ssl_version : "no TLS")},
            {"local runner", presence(runner_program())},
            {"NVIDIA driver", presence("/proc/driver/nvidia/version")},
            {"programs", those_that(Names{"vllm", "sglang", "llama-server", "ollama", "gcloud", "aws", "az"},
                                    is_on_path)},
            {"keys set", those_that(keys, is_set)},
            {"network settings",
             those_that(Names{"https_proxy", "HTTPS_PROXY", "http_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY",
                              "SSL_CERT_FILE", "CURL_CA_BUNDLE", "ISOPROBE_ALLOW_HOSTS"},
                        is_set)}};
}

}  // namespace isoprobe
