#include "engine/providers/signing.h"

#include <fmt/format.h>
#include <openssl/hmac.h>

#include <algorithm>

#include "engine/base/digest.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/providers/catalog.h"

namespace isoprobe {
namespace {

std::string hmac_sha256(std::string_view key, std::string_view text) {
    std::string mac(32, '\0');
    HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
         reinterpret_cast<const unsigned char*>(text.data()), text.size(),
         reinterpret_cast<unsigned char*>(mac.data()), nullptr);
    return mac;
}

std::string canonical_query(std::string_view query) {
    std::vector<std::pair<std::string_view, std::string_view>> pairs;
    for (const std::string_view pair : split(query, '&')) {
        const std::string_view name = pair.substr(0, pair.find('='));
        if (!pair.empty()) pairs.emplace_back(name, pair.substr(std::min(pair.size(), name.size() + 1)));
    }
    std::ranges::sort(pairs);
    std::string joined;
    for (const auto& [name, value] : pairs)
        joined += fmt::format("{}{}={}", joined.empty() ? "" : "&", name, value);
    return joined;
}

/// Signature Version 4. libcurl's own leaves out the second encoding of the path, which a model id's colon
/// needs.
void sign_for_aws(HttpRequest& request, const std::string& region, const AwsKeys& keys,
                  std::int64_t time_us) {
    const UrlParts url = parse_url(request.url).value();
    const std::string time = format_time(time_us, "%Y%m%dT%H%M%SZ");
    std::map<std::string, std::string> covered{{"host", url.host + (url.port.empty() ? "" : ":" + url.port)},
                                               {"x-amz-date", time}};
    if (!keys.session_token.empty()) covered["x-amz-security-token"] = keys.session_token;
    const auto added = covered;
    for (const std::string& line : request.headers) {
        const std::string name = lower_case(line.substr(0, line.find(':')));
        if (name == "content-type" || name.starts_with("x-amz"))
            covered[name] = trim(line.substr(name.size() + 1));
    }
    std::string lines;
    std::vector<std::string> names;
    for (const auto& [name, value] : covered) {
        lines += fmt::format("{}:{}\n", name, value);
        names.push_back(name);
    }
    const std::string canonical = join({"POST", percent_encode(url.path, "/"), canonical_query(url.query),
                                        lines, join(names, ";"), sha256_hex(request.body)},
                                       "\n");
    const std::vector<std::string> scope{time.substr(0, 8), region, "bedrock", "aws4_request"};
    std::string key = "AWS4" + keys.secret;
    for (const std::string& part : scope) key = hmac_sha256(key, part);
    const std::string signature = to_hex(
        hmac_sha256(key, join({"AWS4-HMAC-SHA256", time, join(scope, "/"), sha256_hex(canonical)}, "\n")));
    for (const auto& [name, value] : added) request.headers.push_back(fmt::format("{}: {}", name, value));
    request.headers.push_back(
        fmt::format("Authorization: AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                    keys.id, join(scope, "/"), join(names, ";"), signature));
}

}  // namespace

std::string key_header_start(const Route& route) {
    // Azure takes a key in its own header, and an Entra token as a bearer.
    const std::string& name = api_named(route.api).key_header;
    const bool is_token = !route.key_command.empty() && cloud_of(route.api) == Cloud::Azure;
    return name.empty() || is_token ? "Authorization: Bearer " : name + ": ";
}

void authorise(HttpRequest& request, const Route& route, const Credential& credential, std::int64_t time_us) {
    for (const auto& [name, value] : credential.headers)
        request.headers.push_back(fmt::format("{}: {}", name, value));
    if (!credential.key.empty()) {
        request.headers.push_back(key_header_start(route) + credential.key);
    } else if (!credential.aws.id.empty()) {
        sign_for_aws(request, route.region, credential.aws, time_us);
    }
}

}  // namespace isoprobe
